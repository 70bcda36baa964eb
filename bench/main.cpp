#include "bench/cli/dispatch.hpp"

int main(int argc, char** argv) { return ncclbench::cli::run_program({argv, argv + argc}); }
