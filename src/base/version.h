/* The release's number. */
#pragma once

#define HOTWALK_VERSION "0.2.0"
