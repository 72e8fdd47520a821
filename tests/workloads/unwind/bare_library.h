#pragma once

void bare_returns(double seconds);
void bare_calls_back(void (*function)(double), double seconds);
void bare_never_returns(double seconds);
