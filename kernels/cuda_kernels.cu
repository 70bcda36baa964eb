#include <algorithm>

#include "kernels/cuda_kernels.hpp"
#include "kernels/packets.hpp"

namespace ncclbench::kernels {
namespace {

constexpr unsigned block_threads = 256;

__device__ GridThread this_thread() {
  return {std::uint64_t{blockIdx.x} * block_threads + threadIdx.x, std::uint64_t{gridDim.x} * block_threads};
}

template <class E>
__global__ void __launch_bounds__(block_threads) fill_kernel(Pattern pattern, Elements elements) {
  fill_share<E>(pattern, elements, this_thread());
}

template <class E>
__global__ void __launch_bounds__(block_threads)
    check_kernel(Pattern pattern, Elements elements, std::uint64_t first_place, Mismatches* found) {
  const Mismatches own = check_share<E>(pattern, elements, this_thread());
  if (own.count == 0) return;
  atomicAdd(reinterpret_cast<unsigned long long*>(&found->count), own.count);
  atomicMin(reinterpret_cast<unsigned long long*>(&found->first), first_place + own.first);
}

/// A thread for each packet, up to several waves of resident blocks: a last wave that is half empty then
/// costs little.
unsigned blocks_for(const Pattern& pattern, const Elements& elements, KernelLaunch launch) {
  const std::uint64_t packets = elements.count * pattern.bytes / 16;
  return static_cast<unsigned>(
      std::min<std::uint64_t>(packets / block_threads + 1, launch.multiprocessors * 128));
}

}  // namespace

cudaError_t fill_on_gpu(const Pattern& pattern, Elements elements, KernelLaunch launch) {
  const unsigned blocks = blocks_for(pattern, elements, launch);
  cudaGetLastError();  // forgets an earlier call's error, which that call has reported
  visit_element(pattern, [&](auto element) {
    fill_kernel<decltype(element)><<<blocks, block_threads, 0, launch.stream>>>(pattern, elements);
  });
  return cudaGetLastError();
}

cudaError_t check_on_gpu(const Pattern& pattern, Elements elements, std::uint64_t first_place,
                         Mismatches* found, KernelLaunch launch) {
  const unsigned blocks = blocks_for(pattern, elements, launch);
  cudaGetLastError();
  visit_element(pattern, [&](auto element) {
    check_kernel<decltype(element)>
        <<<blocks, block_threads, 0, launch.stream>>>(pattern, elements, first_place, found);
  });
  return cudaGetLastError();
}

}  // namespace ncclbench::kernels
