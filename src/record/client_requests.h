/* Does what programs ask of a session through clients/: start, stop, and a call's profile. */
#pragma once

#include "record/recorder.h"

/* A zeroed one with a recorder is ready. */
struct client_requests {
    struct recorder *recorder;
    pid_t writer; /* of a profile; 0 if none is at work */
};

/* Outside of these two, a client is told at once that nobody will do it. */
void client_requests_begin(struct client_requests *requests, bool obeys_start);
void client_requests_end(struct client_requests *requests);
/* Call after the recorder has worked, and has followed the clients if it obeys them. */
void client_requests_answer(struct client_requests *requests);
