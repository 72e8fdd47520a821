/*
 * The field numbers of pprof's profile.proto, and of hotwalk's additions to it. Those start at
 * 1000, and other readers skip them. Stored profiles hold these numbers, so none ever changes.
 */
#pragma once

/* Rises only for a change that an older reader would misread. A new field needs no new version. */
enum {
    PPROF_FORMAT_VERSION = 1
};

enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_TIME = 9,
    PPROF_DURATION = 10,
    PPROF_PERIOD_TYPE = 11,
    PPROF_PERIOD = 12,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_TYPE = 14,
    PPROF_VERSION = 1000,
    PPROF_DEFAULT_METRIC = 1001, /* an index into the sample types */
    PPROF_HAS_TIMELINE = 1002,
    PPROF_FACT = 1003,   /* a label */
    PPROF_NOTICE = 1004, /* a string */
    PPROF_RUN = 1005,
    PPROF_LOST = 1006,
    PPROF_LOST_MAPPING_RECORDS = 1007,
    PPROF_KEPT = 1008, /* a label: the name of a stack's end, and how many ended so */
    PPROF_LOST_BUSY = 1020,
    PPROF_KERNEL_CPU = 1021,
    PPROF_SAMPLED_CPU = 1022,
    PPROF_MISSED = 1023, /* a label: the name of a cause, and how many ticks were missed so */
    PPROF_THROTTLES = 1024,
    PPROF_THINNED = 1025,
    PPROF_THINNED_VARIANCE = 1026,
    PPROF_MAX_WEIGHT = 1027,
    PPROF_GAP = 1040,
    PPROF_EVENT_LABELS = 1100, /* labels, as in a sample; events count these from 1 */
    /* Packed tables: the number of columns, and then the rows. pprof_events.c has the columns. */
    PPROF_SPANS = 1101,
    PPROF_SPAN_SUMS = 1102,
    PPROF_MARKERS = 1103,
    PPROF_LEVELS = 1104,
    PPROF_DROPPED_MARKERS = 1105,
    PPROF_LOST_SPANS = 1106,
    PPROF_SPAN_COUNTS_UNCERTAIN = 1107,
};

enum {
    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT = 2,
    PPROF_TYPE_DECIMALS = 1000,
};

enum {
    PPROF_SAMPLE_LOCATIONS = 1,
    PPROF_SAMPLE_VALUES = 2,
    PPROF_SAMPLE_LABEL = 3,
    /* Packed pairs: how many more of the locations come first, and a hidden location's id. */
    PPROF_SAMPLE_HIDDEN = 1000,
    /* Packed rows of a time and the values, each as a difference from the row before. */
    PPROF_SAMPLE_TIMELINE = 1001,
};

enum {
    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_TEXT = 2,
    PPROF_LABEL_NUMBER = 3,
    PPROF_LABEL_UNIT = 4,
};

/* Mappings, locations and functions all have their id in this field. */
enum {
    PPROF_ID = 1
};

enum {
    PPROF_MAPPING_START = 2,
    PPROF_MAPPING_LIMIT = 3,
    PPROF_MAPPING_OFFSET = 4,
    PPROF_MAPPING_FILE = 5,
    PPROF_MAPPING_BUILD_ID = 6,
    PPROF_MAPPING_HAS_FUNCTIONS = 7,
    PPROF_MAPPING_HAS_FILES = 8,
    PPROF_MAPPING_HAS_LINES = 9,
    PPROF_MAPPING_HAS_INLINES = 10,
};

enum {
    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_ADDRESS = 3,
    PPROF_LOCATION_LINE = 4,
    PPROF_LOCATION_IS_INLINED = 1000, /* its outermost line is inlined too */
};

enum {
    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER = 2,
};

enum {
    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYSTEM_NAME = 3,
    PPROF_FUNCTION_PATH = 4,
    PPROF_FUNCTION_START_LINE = 5,
    PPROF_FUNCTION_KIND = 1000,  /* an id of profile/languages.def */
    PPROF_FUNCTION_FLAGS = 1001, /* enum frame_flag, without FRAME_INLINED */
    PPROF_FUNCTION_FILE = 1002,
    PPROF_FUNCTION_LACKS_PATH = 1003, /* the path is only the short file */
};

enum {
    PPROF_GAP_FROM = 1,
    PPROF_GAP_TO = 2,
};

enum {
    PPROF_RUN_CPU = 1,
    PPROF_RUN_WALL = 2,
    PPROF_RUN_PEAK = 3,
};
