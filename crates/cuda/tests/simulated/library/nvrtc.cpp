// A stand-in for NVRTC. Its images hold the source, which the simulated driver builds.

#include "settings.h"

#include <cstring>
#include <set>

namespace {

struct Program { std::string source, cubin, ptx, log; };

int size(const std::string &text, size_t *bytes) { RULE(!text.empty()); return *bytes = text.size() + 1, 0; }
int copy(const std::string &text, char *to) { return strcpy(to, text.c_str()), 0; }

}  // namespace

extern "C" {

int nvrtcVersion(int *major, int *minor) {
    std::lock_guard held(lock());
    int version = setting("nvrtc", 12040);
    return *major = version / 1000, *minor = version % 1000 / 10, 0;
}

int nvrtcGetNumSupportedArchs(int *count) { return *count = 3, 0; }
int nvrtcGetSupportedArchs(int *numbers) { return numbers[0] = 80, numbers[1] = 86, numbers[2] = 90, 0; }

int nvrtcCreateProgram(Program **program, const char *source, const char *, int headers, const char **, const char **) {
    RULE(headers == 0);
    return *program = new Program{source}, 0;
}

int nvrtcCompileProgram(Program *program, int count, const char **given) {
    std::lock_guard held(lock());
    if (int code = injected(__func__)) return program->log = "kernel.cu(1): error: it was simulated", code;
    std::set<std::string> options(given, given + count);
    RULE(options.count("--fmad=false") && options.count("--ftz=false") && options.count("--prec-div=true") && options.count("--prec-sqrt=true"));
    std::string prefix = "--gpu-architecture=";
    auto option = options.lower_bound(prefix);
    RULE(option != options.end() && option->rfind(prefix, 0) == 0);
    std::string image = option->substr(prefix.size()) + " " + program->source;
    return (image[0] == 's' ? program->cubin = "\177ELF" + image : program->ptx = image), 0;
}

int nvrtcGetProgramLogSize(Program *program, size_t *bytes) { return size(program->log, bytes); }
int nvrtcGetProgramLog(Program *program, char *to) { return copy(program->log, to); }
int nvrtcGetCUBINSize(Program *program, size_t *bytes) { return size(program->cubin, bytes); }
int nvrtcGetCUBIN(Program *program, char *to) { return copy(program->cubin, to); }
int nvrtcGetPTXSize(Program *program, size_t *bytes) { return size(program->ptx, bytes); }
int nvrtcGetPTX(Program *program, char *to) { return copy(program->ptx, to); }
int nvrtcDestroyProgram(Program **program) { return delete *program, 0; }
}
