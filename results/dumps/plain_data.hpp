#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ncclbench::dumps {

/// Numbers, text, lists and dictionaries, as a pickle or a JSON document holds them. A job has thousands of
/// dumps with a hundred thousand values each, so the values lie in one array, and a pickle's text is not
/// copied. A value may be shared, but its size with all sharing undone is bounded, and so is the depth.
class PlainData {
 public:
  using Id = std::uint32_t;
  enum class Kind : std::uint8_t { none, number, text, list, dictionary };

  /// A view of one value. Whatever is missing or of another kind reads as empty.
  class Value {
   public:
    Value(const PlainData& data, Id id) : data_(&data), id_(id) {}

    Kind kind() const { return data_->nodes_[id_].kind; }

    /// Text that spells a number counts too. True is 1.
    std::optional<std::int64_t> number() const;
    std::string_view text() const;

    /// Of a list, or of a dictionary's keys and values in turn.
    std::size_t size() const { return items().size(); }
    Value operator[](std::size_t place) const { return {*data_, place < size() ? items()[place] : none}; }
    Value operator[](std::string_view key) const;

   private:
    std::span<const Id> items() const;

    const PlainData* data_;
    Id id_;
  };

  static constexpr Id none = 0;

  /// The size of the input sets the limit for shared values.
  explicit PlainData(std::size_t input_bytes);

  // These throw InputError at a limit.
  Id add_number(std::int64_t number);
  Id add_text(std::string_view lasting_text);
  Id add_copy(std::string_view text);  // all copies together must be no longer than the input
  Id add_container(Kind kind);

  /// A container that is already inside another cannot grow, so none can hold itself.
  void append(Id container, std::span<const Id> items);

  Value value(Id id) const { return {*this, id}; }

 private:
  struct Node {
    Kind kind = Kind::none;
    std::uint8_t depth = 0;
    bool is_inside_another = false;
    std::uint32_t size = 0;
    std::uint32_t capacity = 0;
    std::uint32_t expanded_size = 1;
    union {
      std::int64_t number = 0;
      const char* text;
      std::size_t first_item;
    };
  };

  Id add(const Node& node);

  std::vector<Node> nodes_;
  std::vector<Id> items_;
  std::vector<char> copies_;
  std::uint64_t largest_expanded_size_;
};

/// Parses a pickle as data. Nothing in it is run: an opcode that names a class or calls a function is an
/// InputError, like any other fault. The bytes must outlive the data.
PlainData::Value parse_pickle(std::string_view bytes, PlainData& data);

/// Throws InputError.
PlainData::Value parse_plain_json(std::string_view text, PlainData& data);

}  // namespace ncclbench::dumps
