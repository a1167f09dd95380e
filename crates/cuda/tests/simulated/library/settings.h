// What the simulated driver and NVRTC share. None of it is destroyed at exit, when threads may still call them.

#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#define RULE(condition) \
    if (!(condition)) fprintf(stderr, "%s:%d: broken rule: %s\n", __FILE__, __LINE__, #condition), abort()

inline std::mutex &lock() {
    static auto *lock = new std::mutex;
    return *lock;
}

// What a test has set, and the number of calls of each function as "NAME calls".
inline std::map<std::string, int> &settings() {
    static auto *settings = new std::map<std::string, int>;
    return *settings;
}

inline int setting(const char *name, int otherwise = 0) {
    auto found = settings().find(name);
    return found == settings().end() ? otherwise : found->second;
}

// Counts a call, and takes the code with which a test wants it to fail.
inline int injected(const std::string &function) {
    settings()[function + " calls"]++;
    return std::exchange(settings()[function], 0);
}
