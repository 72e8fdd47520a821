/* Carries the one line that tells a user what failed and how to mend it. */
#pragma once

struct error {
    char message[1024];
    int errno_value; /* the errno behind the message, or 0 */
};

/*
 * A function that can fail takes a struct error last, and returns -1 or NULL after filling it.
 * A message reads "cause; remedy", in lower case and without a final stop. These return -1.
 */
#define error_set(err, ...) (error_format((err), __VA_ARGS__), -1)
/* Appends ": " and the text of errno. */
#define error_from_errno(err, ...) (error_format_errno((err), __VA_ARGS__), -1)
/* Puts "TEXT: " before the message that a callee left. */
#define error_prefix(err, ...) (error_format_prefix((err), __VA_ARGS__), -1)
/* Puts "; TEXT" after the message that a callee left. */
#define error_remedy(err, ...) (error_format_remedy((err), __VA_ARGS__), -1)

/* The same without a value, for functions that return a pointer. */
__attribute__((format(printf, 2, 3))) void error_format(struct error *err, const char *format, ...);
__attribute__((format(printf, 2, 3))) void error_format_errno(struct error *err, const char *format,
                                                              ...);
__attribute__((format(printf, 2, 3))) void error_format_prefix(struct error *err,
                                                               const char *format, ...);
__attribute__((format(printf, 2, 3))) void error_format_remedy(struct error *err,
                                                               const char *format, ...);
