#include "tests/cuda_runtime/event.hpp"

namespace emulated_cuda {

extern "C" {

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  Gpu* gpu = find_gpu(thread_state().device);
  if (gpu == nullptr) return report(cudaErrorNoDevice);
  *event = new CUevent_st{.gpu = gpu, .keeps_time = (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  CUstream_st& queue = stream_of(stream);
  if (event->gpu != &queue.gpu) return report(cudaErrorInvalidResourceHandle);
  event->captured_in = queue.capture;
  if (event->captured_in != nullptr) return cudaSuccess;
  event->latest = std::make_shared<Recording>();
  return queue.submit([recording = event->latest] {
    recording->time = std::chrono::steady_clock::now();
    recording->complete = true;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (event->captured_in != nullptr) return report(cudaErrorCapturedEvent);
  if (thread_state().forbids_unsafe_calls()) return report(cudaErrorStreamCaptureUnsupported);
  if (event->gpu->sticky_error != cudaSuccess) return report(event->gpu->sticky_error);
  return !event->latest || event->latest->complete ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  for (cudaEvent_t event : {start, end}) {
    if (const cudaError_t state = cudaEventQuery(event); state != cudaSuccess) return report(state);
    if (!event->latest || !event->keeps_time) return report(cudaErrorInvalidResourceHandle);
  }
  *ms = std::chrono::duration<float, std::milli>(end->latest->time - start->latest->time).count();
  return cudaSuccess;
}
}

}  // namespace emulated_cuda
