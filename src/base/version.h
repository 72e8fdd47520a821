/* The release's number. */
#pragma once

#define HOTWALK_VERSION "0.1.0"
