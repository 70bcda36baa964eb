#pragma once

// The CUDA runtime of the process, where it exports one. Only the emulated runtime does.

#include <cstddef>
#include <functional>

namespace stand_in {

bool has_cuda_runtime();

/// Null where the GPU has no room.
void* allocate_on_gpu(std::size_t bytes);
void free_on_gpu(void* memory);

bool is_capturing(void* stream);

/// Queues work where NCCL would launch its kernel. It must stay alive for as long as the stream may run it.
void queue_on_stream(void* stream, std::function<void()>* work);

}  // namespace stand_in
