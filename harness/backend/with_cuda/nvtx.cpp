#include "harness/backend/cuda.hpp"

// NVTX is a package of its own, which a minimal toolkit lacks.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

void ncclbench::backend::begin_profiler_range(const std::string& title) { nvtxRangePushA(title.c_str()); }
void ncclbench::backend::end_profiler_range() { nvtxRangePop(); }
#else
void ncclbench::backend::begin_profiler_range(const std::string& /*title*/) {}
void ncclbench::backend::end_profiler_range() {}
#endif
