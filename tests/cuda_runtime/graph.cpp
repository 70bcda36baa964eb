// Stream capture and graphs.

#include "tests/cuda_runtime/stream.hpp"

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;  // shared with the launches, which may outlive this handle
};

namespace emulated_cuda {

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (stream == nullptr) return report(cudaErrorStreamCaptureUnsupported);
  if (stream->capture != nullptr) return report(cudaErrorIllegalState);
  const bool strict = mode != cudaStreamCaptureModeRelaxed;
  stream->capture = new CUgraph_st{.forbids_unsafe_calls = strict};
  thread_state().captures += strict ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  *pGraph = nullptr;
  std::unique_ptr<CUgraph_st> graph(stream_of(stream).capture.exchange(nullptr));
  if (!graph) return report(cudaErrorIllegalState);
  thread_state().captures -= graph->forbids_unsafe_calls ? 1 : 0;
  if (graph->invalidated) return report(cudaErrorStreamCaptureInvalidated);
  *pGraph = graph.release();
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  *pCaptureStatus =
      stream_of(stream).capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  if (graph == nullptr) return report(cudaErrorInvalidValue);
  *pGraphExec = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  if (graphExec == nullptr) return report(cudaErrorInvalidValue);
  CUstream_st& queue = stream_of(stream);
  return queue.submit([graph = graphExec->graph, &gpu = queue.gpu] {
    for (const StreamOperation& node : graph->nodes) {
      if (gpu.sticky_error == cudaSuccess) node();
    }
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  delete graphExec;
  return cudaSuccess;
}
}

}  // namespace emulated_cuda
