#include "tests/stand_in/cuda.hpp"

#include "tests/stand_in/result.hpp"

extern "C" {
[[gnu::weak]] int cudaMalloc(void** pointer, std::size_t bytes);
[[gnu::weak]] int cudaFree(void* pointer);
[[gnu::weak]] int cudaStreamIsCapturing(void* stream, int* status);
[[gnu::weak]] int cudaLaunchHostFunc(void* stream, void (*function)(void*), void* data);
[[gnu::weak]] const char* cudaGetErrorString(int error);
}

namespace stand_in {
namespace {

void check_cuda(int error) {
  if (error != 0) throw Failure(Result::cuda_error, "Cuda failure '", cudaGetErrorString(error), "'");
}

}  // namespace

bool has_cuda_runtime() { return &cudaLaunchHostFunc != nullptr; }

void* allocate_on_gpu(std::size_t bytes) {
  void* memory = nullptr;
  return cudaMalloc(&memory, bytes) == 0 ? memory : nullptr;
}

void free_on_gpu(void* memory) { check_cuda(cudaFree(memory)); }

bool is_capturing(void* stream) {
  int status = 0;
  check_cuda(cudaStreamIsCapturing(stream, &status));
  return status != 0;
}

void queue_on_stream(void* stream, std::function<void()>* work) {
  check_cuda(cudaLaunchHostFunc(
      stream, [](void* data) { (*static_cast<std::function<void()>*>(data))(); }, work));
}

}  // namespace stand_in
