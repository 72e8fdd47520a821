/* Other tools' files, as they write them and as they get broken. */
#include "formats/read.h"

#include "base/alloc.h"
#include "profiles.h"
#include "unit.h"

static char *folded_from(const char *bytes, size_t size, const char *metric)
{
    struct error err;
    AUTO(profile_freep) struct profile *profile = profile_read_bytes(bytes, size, "in", &err);
    return profile ? rendered(profile, "folded", &(struct shaping){ .metric = metric })
                   : alloc_string(err.message);
}

#define assert_reads_metric(literal, metric, expected)                             \
    do {                                                                           \
        AUTO_FREE char *text_ = folded_from(literal, sizeof(literal) - 1, metric); \
        assert_string_equal(text_, expected);                                      \
    } while (0)
#define assert_reads(literal, expected) assert_reads_metric(literal, NULL, expected)
#define assert_refuses(literal, part)                                            \
    do {                                                                         \
        AUTO_FREE char *text_ = folded_from(literal, sizeof(literal) - 1, NULL); \
        assert_contains(text_, part);                                            \
    } while (0)

static void folded_text_reads_as_people_save_it(void **state)
{
    const char *clean = "a;b 3\na;thread 123 5\n";
    assert_reads("\xef\xbb\xbf"
                 "a;b 1\r\n\r\n# took 12\r\na;thread 123\t5\r\n  a;b   2  ",
                 clean);
    assert_reads("a;b 3\ra;thread 123 5\r", clean);
    assert_reads("\n\na;b; 3\n\xef\xbb\xbf"
                 "a;thread 123 5\nnever 0\n",
                 clean);
    assert_reads("\xff\xfe"
                 "a\0\x40\xd8\0\xdc \0"
                 "2\0",
                 "a𠀀 2\n");
    assert_reads("\0a\0 \0"
                 "2",
                 "a 2\n");
    assert_reads("{closure};[unknown] 1\n 2\n", "[unknown] 2\n{closure};[unknown] 1\n");
    assert_reads("a;\x01\x1b[2J\0;\xe2\x82 1", "a;??[2J?;\xef\xbf\xbd\xef\xbf\xbd 1\n");
}

static void counts_are_exact(void **state)
{
    assert_reads("a 2\nb 0.5\nc 1.25\nb .5\nd 1.5e+06\n", "a 2\nb 1\nc 1.25\nd 1500000\n");
    assert_reads("a 9007199254740993\n", "a 9007199254740993\n");
    assert_reads("a 0.333333333333\nb 100000000000\n", "a 0.3333333\nb 100000000000\n");
    assert_refuses("a 9223372036854775807\nb 1\n", "in: line 2: the counts add up to more");
    assert_refuses("a 1\n\nb -1\n", "in: line 3: it ends in '-1'");
    assert_refuses("a 1\na;b", "in: line 2: it ends in 'a;b'");
    assert_refuses("a 1,000", "line 1");
    assert_refuses("a nan", "line 1");
    assert_refuses("a 0x10", "line 1");
    assert_refuses("12", "line 1");
    assert_refuses("# only 1\n\n", "empty");
}

/* Pieces of protobuf. The strings are "", "cpu", "ms", "f", "g" and "/x.so". */
#define STRINGS        \
    "\x32\x00\x32\x03" \
    "cpu"              \
    "\x32\x02"         \
    "ms"               \
    "\x32\x01"         \
    "f"                \
    "\x32\x01"         \
    "g"                \
    "\x32\x05"         \
    "/x.so"
#define TYPE "\x0a\x04\x08\x01\x10\x02"
#define FUNCTIONS              \
    "\x2a\x04\x08\x07\x10\x03" \
    "\x2a\x04\x08\x09\x18\x04"
#define MAPPING "\x1a\x08\x08\x01\x10\x40\x20\x08\x28\x05"
#define LOCATION_G_IN_F "\x22\x0a\x08\x63\x22\x02\x08\x09\x22\x02\x08\x07"
#define LOCATION_BARE "\x22\x06\x08\x05\x10\x01\x18\x50"
#define TABLES TYPE FUNCTIONS MAPPING LOCATION_G_IN_F LOCATION_BARE STRINGS

static void pprof_reads_in_any_order_and_packing(void **state)
{
#define UNPACKED "\x12\x06\x08\x05\x08\x63\x10\x02"
#define PACKED "\x12\x07\x0a\x02\x05\x63\x12\x01\x03"
#define UNKNOWN_FIELDS \
    "\xf8\x01\x01"     \
    "\xfd\x01\x00\x00\x00\x00"
    assert_reads(UNPACKED UNKNOWN_FIELDS PACKED TABLES, "f;g;[x.so+0x18] 5000\n");
}

static void broken_pprof_is_refused_with_its_place(void **state)
{
    assert_refuses("\x12\x04\x08\x06\x10\x01" TABLES, "in: byte 0: a sample refers to location 6");
    assert_refuses("\x12\x06\x08\x05\x10\x01\x10\x01" TABLES, "2 values for 1 sample types");
    assert_refuses(LOCATION_BARE TABLES, "two locations have the id 5");
    assert_refuses(TYPE LOCATION_G_IN_F STRINGS, "in: byte 6: a location refers to function 9");
    assert_refuses("\x2a\x04\x08\x01\x10\x06" TABLES, "a string that is missing");
    assert_refuses("\x12\x02\x0a\x09" TABLES, "malformed");
    assert_refuses(TYPE "\x12\x7f\x01", "in: byte 6: the pprof data is cut short");
    assert_refuses("\xc0\x3e\x02" TABLES, "a newer hotwalk wrote this");
}

/* These bytes are a profile of the first format. Every later release has to read them so. */
static void the_stored_format_stays_readable(void **state)
{
    static const char stored[] =
        "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x2d\x4e\xb1\x4e\xc3\x30\x10\xc5\xf6\x85\x18\xb7"
        "\xb4\x26\x30\x54\x4c\x51\xc7\x0e\x95\x38\x31\x55\xc2\xfc\x07\x0b\x98\xc4\x90\x8a\x34\xb6"
        "\xea\x14\x04\x13\x42\x2c\x0c\xfc\x09\x3b\x6b\xc4\x84\x58\xe8\xcc\xc4\xcc\x84\x84\xc4\x8c"
        "\x53\x31\xdc\xbd\x77\x77\x4f\xef\x9d\x00\x4e\x24\x15\xc0\x99\x04\xc7\x8e\x56\x78\xd2\xdc"
        "\x1f\x34\x8a\x2c\x15\xf9\x50\xc0\x23\xb9\x5e\xc4\x9f\x8a\x17\x1b\x5f\x6a\xbd\x15\x0f\xd8"
        "\xb7\x82\xbb\x43\xe0\x62\x10\x15\x9d\x64\x2c\x18\xa1\xf0\xa2\x28\x65\x49\xc4\x9a\xc7\x67"
        "\xb2\x0b\xbc\x2b\x37\x43\xef\x0d\xe2\x37\xd5\x13\xf4\xf6\xe1\xe6\xf7\xfd\xe9\xa7\xd7\x92"
        "\x61\xf0\x18\xd2\x50\x5d\x4e\x03\xd2\x61\x1b\xc9\xc2\x96\x85\x09\x02\x42\xc0\x68\x14\x87"
        "\xa4\x7e\x78\x62\x04\x9c\x4a\x39\xea\x06\xd1\x56\x9a\x34\x8a\x2e\x55\x12\x8e\x20\xb7\x5f"
        "\x15\x0d\xc7\x48\xee\xe0\x1a\xc6\x5e\xcf\x5c\x69\x3c\x46\x99\x5d\x54\x35\xb2\xcc\x2d\xb0"
        "\x53\xe9\xca\x7a\x93\xd9\x2a\xf7\x08\x85\xf5\x35\xc2\x95\x39\xdd\x43\xd1\xf2\x49\xba\xe2"
        "\x50\x5a\x7b\x81\xa2\xb2\xb5\x99\xa4\x2b\xce\x6b\x6b\x8f\x73\x63\x1c\xf6\xcb\xa0\x4b\xff"
        "\xad\x27\xe9\x3e\xc6\x6e\x6e\x33\xe3\x3d\x32\xed\x1c\x32\x37\xcd\x11\xe6\x46\xe7\x48\xce"
        "\x91\x9c\x21\xe8\xb1\xbb\x46\x30\x97\xba\x44\x98\xe9\x69\xf5\x07\x1d\x8f\x1a\x15\x5d\x01"
        "\x00\x00";
    struct error err;
    AUTO(profile_freep)
    struct profile *profile = profile_read_bytes(stored, sizeof(stored) - 1, "stored", &err);
    assert_non_null(profile);
    assert_rendered(profile, "folded",
                    (&(struct shaping){ .show_ids = true, .lines = true, .from = "1s" }),
                    "app [7];main;f (a.py:3);g;read_[k] 2\n");
    assert_rendered(
        profile, "folded",
        (&(struct shaping){ .frames = FRAMES_NATIVE, .no_inline = true, .metric = "cpu" }),
        "app;main;eval;read_[k] 3000\n");
    assert_string_equal(profile_fact(profile, "host"), "web1");
    assert_string_equal(profile_string(profile, profile->notices.items[0].text), "look");
    assert_int_equal(profile->runs.items[0].peak_bytes, 3);
    assert_int_equal(profile->counts.lost, 4);
    assert_int_equal(profile->counts.kept_by_end[STACK_TOO_DEEP], 5);
}

#define NODE(id, name, more)                                  \
    "{\"id\":" #id ",\"callFrame\":{\"functionName\":\"" name \
    "\",\"url\":\"file:///a.js\",\"lineNumber\":4}," more "}"
#define NODES                                                                         \
    "{\"nodes\":[" NODE(1, "(root)", "\"children\":[2,3]") "," NODE(                  \
        2, "(idle)",                                                                  \
        "\"hitCount\":9") "," NODE(3, "f\\ud83d",                                     \
                                   "\"hitCount\":7,\"children\":[4]") "," NODE(4, "", \
                                                                               "\"parent\":3") "]"

static void cpuprofiles_count_their_samples(void **state)
{
#define TIMES \
    ",\"startTime\":100,\"endTime\":1100,\"samples\":[3,2,4,3],\"timeDeltas\":[0,100,500,-100]}"
    assert_reads(NODES TIMES, "f\xef\xbf\xbd 2\nf\xef\xbf\xbd;(anonymous) (a.js:5) 1\n");
    assert_reads_metric(NODES TIMES, "cpu",
                        "f\xef\xbf\xbd 200\nf\xef\xbf\xbd;(anonymous) (a.js:5) 400\n");
    assert_reads(NODES "}", "f\xef\xbf\xbd 7\n");
    assert_reads_metric(
        "{\"head\":{\"functionName\":\"(root)\",\"id\":1,\"children\":[{\"functionName\":\"a\","
        "\"id\":2}]},"
        "\"startTime\":2,\"endTime\":3,\"samples\":[2,2.0],\"timestamps\":[2250000,2500000]}",
        "cpu", "a 750000\n");
    assert_refuses(NODES ",\"samples\":[3,5]}", "in: samples[1]: no node has that id");
    assert_refuses(NODES ",\"samples\":[3,3],\"timeDeltas\":[1]}", "timeDeltas[1]");
    assert_refuses("{\"nodes\":[" NODE(1, "a", "\"children\":[1]") "],\"samples\":[1]}", "circle");
    assert_refuses("{\"nodes\":[\n{", "in: line 2, column 1");
    assert_refuses("{\"traceEvents\":[]}", "no CPU profile");
    assert_refuses("{\"events\":[]}", "neither");
}

#define SPEEDSCOPE(profile) \
    "{\"shared\":{\"frames\":[{\"name\":\"a\"},{\"name\":\"b\"}]},\"profiles\":[" profile "]}"
#define SAMPLED(unit, samples, weights) \
    "{\"type\":\"sampled\",\"unit\":\"" unit "\",\"samples\":" samples ",\"weights\":" weights "}"
#define EVENT(type, frame, at) "{\"type\":\"" type "\",\"frame\":" #frame ",\"at\":" #at "}"
#define EVENTED(events) "{\"type\":\"evented\",\"unit\":\"milliseconds\",\"events\":[" events "]}"

static void speedscope_units_are_reconciled(void **state)
{
    assert_reads(SPEEDSCOPE(SAMPLED("none", "[[0],[0,1]]", "[0.5,2]")), "a 0.5\na;b 2\n");
    assert_reads(SPEEDSCOPE(SAMPLED("seconds", "[[0]]", "[0.01]") "," EVENTED(EVENT(
                     "O", 0, 1) "," EVENT("O", 1, 2) "," EVENT("C", 1, 2.5) "," EVENT("C", 0, 4))),
                 "a 12500\na;b 500\n");
    assert_refuses(SPEEDSCOPE(SAMPLED("none", "[[2]]", "[1]")), "profiles[0]: samples[0]");
    assert_refuses(SPEEDSCOPE(SAMPLED("none", "[[0]]", "[]")), "do not match");
    assert_refuses(SPEEDSCOPE(SAMPLED("furlongs", "[]", "[]")), "unit");
    assert_refuses(SPEEDSCOPE(EVENTED(EVENT("O", 0, 1) "," EVENT("C", 1, 2))), "events[1]");
    assert_refuses(SPEEDSCOPE(EVENTED(EVENT("O", 0, 1))), "still open");
}

static void half_a_character_costs_only_itself(void **state)
{
#define ONE_NODE(name) \
    "{\"nodes\":[" NODE(1, "(root)", "\"children\":[2]") "," NODE(2, name, "\"hitCount\":1") "]}"
    assert_reads(ONE_NODE("\\ud83d\\ud83d\\uDE00\\ude00"), "\ufffd\U0001f600\ufffd 1\n");
    assert_reads(ONE_NODE("\\\\ud83d\\\\\\ud83d"), "\\ud83d\\\ufffd 1\n");
    assert_reads(ONE_NODE("a\xe2\x82"), "a\ufffd\ufffd 1\n");

    static const char utf16[] = "\xfe\xff\xd8\x3d\xd8\x3d\xde\x00\0z\0 \0\x31\0\n";
    struct error err;
    AUTO(profile_freep)
    struct profile *profile = profile_read_bytes(utf16, sizeof(utf16) - 1, "in", &err);
    assert_rendered(profile, "folded", &(struct shaping){ 0 }, "\ufffd\U0001f600z 1\n");
}

static void a_thread_named_like_a_remark_of_perf_keeps_its_samples(void **state)
{
#define PERF_SAMPLE(thread, function) \
    thread " 8 1.000000: 1 cycles:\n\t10 " function " (/bin/dd)\n\n"
    assert_reads("# nrcpus online : 2\n#\n" PERF_SAMPLE("dd", "a") PERF_SAMPLE("# 2", "b")
                     PERF_SAMPLE("PERF_RECORD_x", "c") "PERF_RECORD_FINISHED_ROUND\n",
                 "? 2;b 1\nPERF_RECORD_x;c 1\ndd;a 1\n");
    assert_reads(PERF_SAMPLE("#1", "a"), "?1;a 1\n");
    assert_reads("# run 3 1.5: warm\na 1\n", "a 1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_text_reads_as_people_save_it),
        cmocka_unit_test(counts_are_exact),
        cmocka_unit_test(pprof_reads_in_any_order_and_packing),
        cmocka_unit_test(broken_pprof_is_refused_with_its_place),
        cmocka_unit_test(the_stored_format_stays_readable),
        cmocka_unit_test(cpuprofiles_count_their_samples),
        cmocka_unit_test(speedscope_units_are_reconciled),
        cmocka_unit_test(half_a_character_costs_only_itself),
        cmocka_unit_test(a_thread_named_like_a_remark_of_perf_keeps_its_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
