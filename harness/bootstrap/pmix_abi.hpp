#pragma once

// The few types of the PMIx Standard's ABI that are used. They are declared here since conda-forge's Open MPI
// and MPICH come without pmix.h, and since linking PMIx could load a second copy beside MPI's own.

#include <array>
#include <cstddef>
#include <cstdint>

namespace ncclbench::bootstrap::pmix {

using Status = int;  // 0 is success
using Key = std::array<char, 512>;

inline constexpr std::uint32_t every_rank = 0xfffffffe;
inline constexpr std::uint8_t global_scope = 3;

struct Proc {
  std::array<char, 256> job;
  std::uint32_t rank;
};

enum class Type : std::uint16_t { flag = 1, string = 3 };

struct Value {
  Type type;
  union {
    bool flag;
    char* string;
    std::array<void*, 3> largest_member;
  } data;
};

struct Info {
  Key key;
  std::uint32_t directives;
  Value value;
};

struct Published {
  Proc by;
  Key key;
  Value value;
};

using Init = Status(Proc* self, Info* info, std::size_t info_count);
using Finalize = Status(const Info* info, std::size_t info_count);
using Put = Status(std::uint8_t scope, const char* key, Value* value);
using Commit = Status();
using Fence = Status(const Proc* procs, std::size_t count, const Info* info, std::size_t info_count);
using Get = Status(const Proc* from, const char* key, const Info* info, std::size_t info_count,
                   Value** value);
using Lookup = Status(Published* wanted, std::size_t count, const Info* info, std::size_t info_count);
using Abort = Status(int exit_code, const char* message, Proc* procs, std::size_t count);

}  // namespace ncclbench::bootstrap::pmix
