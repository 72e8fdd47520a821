/* Addresses, tokens and the Host header. No test here opens a socket. */
#include "unit.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/scope.h"
#include "serve/access.h"
#include "serve/secret.h"

static struct error err;

static struct endpoint endpoint_of(const char *text)
{
    struct endpoint endpoint;
    assert_int_equal(endpoint_parse(text, &endpoint, &err), 0);
    return endpoint;
}

static bool contains(const char *cidr, const char *peer)
{
    struct network network;
    struct endpoint endpoint = endpoint_of(peer);
    assert_int_equal(network_parse(cidr, &network, &err), 0);
    return network_contains(&network, (struct sockaddr *)&endpoint.address);
}

static char *file_holding(const char *bytes, size_t size, int *fd)
{
    *fd = memfd_create("secret", MFD_CLOEXEC);
    assert_int_equal(write(*fd, bytes, size), size);
    return alloc_printf("/proc/self/fd/%d", *fd);
}

static void networks_hold_their_own_addresses_only(void **state)
{
    assert_true(contains("192.0.2.0/25", "192.0.2.127:1"));
    assert_false(contains("192.0.2.0/25", "192.0.2.128:1"));
    assert_true(contains("192.0.2.0/24", "[::ffff:192.0.2.9]:1"));
    assert_true(contains("192.0.2.9", "192.0.2.9:1"));
    assert_false(contains("192.0.2.9", "192.0.2.8:1"));
    assert_true(contains("2001:db8::/32", "[2001:db8:1::1]:1"));
    assert_false(contains("0.0.0.0/0", "[2001:db8::1]:1"));
    assert_false(contains("::/0", "192.0.2.9:1"));

    struct network network;
    const char *const bad[] = { "", "10/8", "192.0.2.0/33", "192.0.2.0/", "::/129", "example" };
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_int_equal(network_parse(bad[i], &network, &err), -1);
}

static void only_loopback_may_be_unguarded(void **state)
{
    const char *const near[] = { "127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1" };
    const char *const far[] = { ":1", "0.0.0.0:1", "[::]:1", "192.0.2.1:1", "0:1" };
    struct access_options options = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(near); i++) {
        struct endpoint endpoint = endpoint_of(near[i]);
        struct access *access = access_new(&options, &endpoint, &err);
        assert_non_null(access);
        access_free(access);
    }
    for (size_t i = 0; i < ARRAY_LEN(far); i++) {
        struct endpoint endpoint = endpoint_of(far[i]);
        assert_null(access_new(&options, &endpoint, &err));
        assert_non_null(strstr(err.message, "--token-file"));
    }
}

static void hosts_are_addresses_or_known_names(void **state)
{
    struct endpoint endpoint = endpoint_of("127.0.0.1:1");
    struct access_options options = { .hosts = { (const char *[]){ "node.example" }, 1 } };
    struct access *access = access_new(&options, &endpoint, &err);
    const char *const good[] = { "127.0.0.1:16384", "[::1]:80",       "localhost",
                                 "LOCALHOST.:1",    "node.example:1", "192.0.2.1" };
    const char *const bad[] = {
        "",     "other.example",           "localhost.other.example",   "localhost:x",
        "[::1", "127.0.0.1.other.example", "localhost:1@other.example", "."
    };
    for (size_t i = 0; i < ARRAY_LEN(good); i++)
        assert_true(access_knows_host(access, good[i]));
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(access_knows_host(access, bad[i]));
    access_free(access);
}

static void a_token_or_a_network_admits(void **state)
{
    AUTO_CLOSE int fd = -1;
    AUTO_FREE char *path = file_holding("s3:cret\n", 8, &fd);
    struct network network;
    network_parse("192.0.2.0/24", &network, &err);
    struct access_options options = { path, { &network, 1 } };
    struct endpoint near = endpoint_of("127.0.0.1:1"), allowed = endpoint_of("192.0.2.1:1");
    const struct sockaddr *peer = (struct sockaddr *)&near.address;
    struct access *access = access_new(&options, &near, &err);

    const char *const good[] = { "Bearer s3:cret", "bearer  s3:cret", "Basic bWU6czM6Y3JldA==" };
    const char *const bad[] = { NULL,      "",        "Bearer ",    "Bearer s3:cre",
                                "s3:cret", "Basic !", "Basic Og==", "Bearer s3:crets3:cret" };
    for (size_t i = 0; i < ARRAY_LEN(good); i++)
        assert_int_equal(access_check(access, peer, good[i]), ACCESS_GRANTED);
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_int_equal(access_check(access, peer, bad[i]), ACCESS_NEEDS_TOKEN);
    assert_int_equal(access_check(access, (struct sockaddr *)&allowed.address, NULL),
                     ACCESS_GRANTED);
    access_free(access);

    options.token_file = NULL;
    access = access_new(&options, &near, &err);
    assert_int_equal(access_check(access, peer, "Bearer s3:cret"), ACCESS_WRONG_NETWORK);
    access_free(access);
}

static void check_secret(const char *bytes, size_t size, const char *expected)
{
    AUTO_CLOSE int fd = -1;
    AUTO_FREE char *path = file_holding(bytes, size, &fd);
    AUTO_FREE char *secret = secret_read(path, &err);
    if (expected) {
        assert_non_null(secret);
        assert_string_equal(secret, expected);
    } else {
        assert_null(secret);
        assert_null(strstr(err.message, "xyz"));
    }
}

#define CHECK_SECRET(bytes, expected) check_secret((bytes), sizeof(bytes) - 1, (expected))

static void secrets_are_taken_as_bytes(void **state)
{
    CHECK_SECRET("xyz", "xyz");
    CHECK_SECRET("\n xyz \r\n\r\n", "xyz");
    CHECK_SECRET("\xef\xbb\xbfxyz\r\n", "xyz");
    CHECK_SECRET("\xff\xfex\0y\0z\0\r\0\n\0", NULL);
    CHECK_SECRET("x\xe9z\n", "x\xe9z");
    CHECK_SECRET("", NULL);
    CHECK_SECRET(" \n", NULL);
    CHECK_SECRET("xyz\nmore\n", NULL);
    CHECK_SECRET("xyz\0more\n", NULL);
}

static void base64_follows_its_standard(void **state)
{
    const char *const encoded[] = { "", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==" };
    for (size_t size = 0; size < ARRAY_LEN(encoded); size++) {
        AUTO(buffer_free) struct buffer text = { 0 };
        base64_encode(&text, "foob", size);
        assert_string_equal(buffer_text(&text), encoded[size]);
        text.len = 0;
        assert_true(base64_decode(&text, encoded[size]));
        assert_int_equal(text.len, size);
        assert_memory_equal(text.items, "foob", size);
        assert_false(base64_decode(&text, "Zg="));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(networks_hold_their_own_addresses_only),
        cmocka_unit_test(only_loopback_may_be_unguarded),
        cmocka_unit_test(hosts_are_addresses_or_known_names),
        cmocka_unit_test(a_token_or_a_network_admits),
        cmocka_unit_test(secrets_are_taken_as_bytes),
        cmocka_unit_test(base64_follows_its_standard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
