#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <map>
#include <numeric>

#include "bench/micro/micro.hpp"
#include "results/common/json_fields.hpp"

namespace ncclbench::micro {
namespace {

constexpr int tensor_group_size = 8;
constexpr int frames_in_a_stack = 30;

/// Writes as PyTorch's pickler does: each text and each frame of a stack once, and afterwards a reference.
class PickleWriter {
 public:
  std::string finish(const Json& dump) {
    write(dump);
    return std::move(bytes_) + ".";
  }

 private:
  void write_number(std::uint64_t number, int count) {
    for (int place = 0; place < count; ++place) bytes_ += static_cast<char>(number >> (8 * place));
  }

  void write_key(std::size_t key, char short_opcode, char long_opcode) {
    bytes_ += key < 256 ? short_opcode : long_opcode;
    write_number(key, key < 256 ? 1 : 4);
  }

  template <class Write>
  void write_once(const std::string& name, Write write_value) {
    if (const auto known = memo_.find(name); known != memo_.end()) return write_key(known->second, 'h', 'j');
    write_value();
    write_key(memo_.emplace(name, memo_.size()).first->second, 'q', 'r');
  }

  void write_text(const std::string& text) {
    write_once(text, [&] {
      bytes_ += 'X';
      write_number(text.size(), 4);
      bytes_ += text;
    });
  }

  // NOLINTBEGIN(misc-no-recursion)
  void write_items(const Json& container) {
    bytes_ += container.is_object() ? "}(" : "](";
    for (const auto& item : container.items()) {
      if (container.is_object()) write_text(item.key());
      write(item.value());
    }
    bytes_ += container.is_object() ? 'u' : 'e';
  }

  void write(const Json& value) {
    if (value.is_string()) {
      write_text(value.get_ref<const std::string&>());
    } else if (value.is_boolean() || value.is_null()) {
      bytes_ += value.is_null() ? 'N' : value.get<bool>() ? '\x88' : '\x89';
    } else if (value.is_number()) {
      const bool is_small = value.get<std::int64_t>() < (1 << 30);
      bytes_ += is_small ? "J" : "\x8a\x08";
      write_number(value.get<std::uint64_t>(), is_small ? 4 : 8);
    } else if (value.contains("filename")) {
      write_once("frame " + value["name"].get<std::string>(), [&] { write_items(value); });
    } else {
      write_items(value);
    }
  }
  // NOLINTEND(misc-no-recursion)

  std::string bytes_ = "\x80\x02";
  std::map<std::string, std::size_t> memo_;
};

Json made_up_entry(int number, bool is_pending, bool with_frames) {
  const bool is_data_parallel = number % 4 == 3;
  Json entry{{"record_id", number},
             {"pg_id", is_data_parallel ? 2 : 1},
             {"process_group", {is_data_parallel ? "dp-####" : "tp-####", is_data_parallel ? "dp" : "tp"}},
             {"thread_name", "python"},
             {"thread_id", "139894411974464"},
             {"collective_seq_id", is_data_parallel ? number / 4 + 1 : number - number / 4 + 1},
             {"p2p_seq_id", 0},
             {"op_id", number},
             {"profiling_name", "nccl:all_reduce"},
             {"time_created_ns", 1'700'000'000'000'000'000 + std::int64_t{number} * 1'000'000},
             {"input_sizes", {{4096, 5120}}},
             {"input_dtypes", {"BFloat16"}},
             {"output_sizes", {{4096, 5120}}},
             {"output_dtypes", {"BFloat16"}},
             {"state", is_pending ? "scheduled" : "completed"},
             {"time_discovered_started_ns", nullptr},
             {"time_discovered_completed_ns", nullptr},
             {"retired", !is_pending},
             {"timeout_ms", 600'000},
             {"is_p2p", false}};
  for (int depth = 0; with_frames && depth < frames_in_a_stack; ++depth)
    entry["frames"].push_back(
        {{"name", fmt::format("layer_{}", depth)}, {"filename", "/job/model.py"}, {"line", depth + 1}});
  return entry;
}

/// A rank's group names are filled in where it has "####".
std::string made_up_dump(int ranks, int launched, int finished, bool as_json) {
  std::vector<int> world(static_cast<std::size_t>(ranks));
  std::iota(world.begin(), world.end(), 0);
  Json dump{{"version", "2.10"}, {"pg_status", Json::object()}};
  dump["pg_config"]["0"] = {
      {"name", "0"}, {"desc", "default_pg"}, {"ranks", fmt::format("[{}]", fmt::join(world, ", "))}};
  for (int number = 0; number < launched; ++number)
    dump["entries"].push_back(made_up_entry(number, number >= finished, !as_json));
  return as_json ? ncclbench::dump(dump) : PickleWriter().finish(dump);
}

}  // namespace

std::uint64_t write_made_up_dumps(const std::filesystem::path& dir, int ranks, int entries, bool as_json) {
  // The culprit's partners wait in the last call of their own group, and all others in the call after it.
  const std::string of_culprit = made_up_dump(ranks, entries - 2, entries - 2, as_json);
  const std::string of_partner = made_up_dump(ranks, entries, entries - 2, as_json);
  const std::string of_other = made_up_dump(ranks, entries, entries - 1, as_json);
  const int culprit = ranks / 2;
  std::filesystem::create_directories(dir);
  std::uint64_t bytes = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    std::string own = rank == culprit                                           ? of_culprit
                      : rank / tensor_group_size == culprit / tensor_group_size ? of_partner
                                                                                : of_other;
    for (std::size_t at = own.find("p-####"); at != std::string::npos; at = own.find("p-####", at))
      own.replace(
          at + 2, 4,
          fmt::format("{:04}", own[at - 1] == 't' ? rank / tensor_group_size : rank % tensor_group_size));
    std::ofstream(dir / fmt::format("trace_{}", rank)) << own;
    bytes += own.size();
  }
  return bytes;
}

}  // namespace ncclbench::micro
