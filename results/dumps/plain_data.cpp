#include "results/dumps/plain_data.hpp"

#include <fmt/format.h>

#include "results/common/json_fields.hpp"
#include "results/common/text.hpp"

namespace ncclbench::dumps {
namespace {

// A dump with 2,000 entries has about 60,000 values and 150,000 items, and is 6 levels deep.
constexpr std::size_t most_values = 8'000'000;
constexpr std::size_t most_items = 48'000'000;
constexpr std::uint8_t deepest_nesting = 32;
constexpr std::uint64_t most_expansion = 64;

/// Receives the events of the JSON library's parser.
class PlainJsonBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit PlainJsonBuilder(PlainData& data) : data_(data) {}

  bool null() override { return push(PlainData::none); }
  bool boolean(bool value) override { return number_integer(value ? 1 : 0); }
  bool number_integer(number_integer_t value) override { return push(data_.add_number(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return number_integer(static_cast<number_integer_t>(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return null(); }
  bool string(string_t& text) override { return push(data_.add_copy(text)); }
  bool binary(binary_t& /*bytes*/) override { return null(); }
  bool key(string_t& text) override { return string(text); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(PlainData::Kind::dictionary); }
  bool end_array() override { return close(PlainData::Kind::list); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    throw InputError(fmt::format("the JSON is cut off or damaged at byte {}", position));
  }

  PlainData::Id result() const { return values_.back(); }

 private:
  bool push(PlainData::Id id) {
    values_.push_back(id);
    return true;
  }

  bool open() {
    if (starts_.size() > deepest_nesting)
      throw InputError(fmt::format("it is nested more than {} levels deep", deepest_nesting));
    starts_.push_back(values_.size());
    return true;
  }

  bool close(PlainData::Kind kind) {
    const PlainData::Id container = data_.add_container(kind);
    data_.append(container, std::span(values_).subspan(starts_.back()));
    values_.resize(starts_.back());
    starts_.pop_back();
    return push(container);
  }

  PlainData& data_;
  std::vector<PlainData::Id> values_;
  std::vector<std::size_t> starts_;
};

}  // namespace

std::optional<std::int64_t> PlainData::Value::number() const {
  return kind() == Kind::number ? data_->nodes_[id_].number : parse_number<std::int64_t>(text());
}

std::string_view PlainData::Value::text() const {
  const Node& node = data_->nodes_[id_];
  return node.kind == Kind::text ? std::string_view(node.text, node.size) : std::string_view();
}

std::span<const PlainData::Id> PlainData::Value::items() const {
  const Node& node = data_->nodes_[id_];
  if (node.kind != Kind::list && node.kind != Kind::dictionary) return {};
  return std::span(data_->items_).subspan(node.first_item, node.size);
}

PlainData::Value PlainData::Value::operator[](std::string_view key) const {
  const std::span<const Id> pairs = kind() == Kind::dictionary ? items() : std::span<const Id>();
  for (std::size_t place = 0; place + 1 < pairs.size(); place += 2) {
    if (data_->value(pairs[place]).text() == key) return {*data_, pairs[place + 1]};
  }
  return {*data_, none};
}

PlainData::PlainData(std::size_t input_bytes)
    : nodes_(1),
      largest_expanded_size_(std::min<std::uint64_t>(most_expansion * (input_bytes + 1024), 1U << 29U)) {
  nodes_.reserve(std::min(input_bytes / 6, most_values));
  copies_.reserve(input_bytes);
}

PlainData::Id PlainData::add(const Node& node) {
  if (nodes_.size() == most_values) throw InputError(fmt::format("it has more than {} values", most_values));
  nodes_.push_back(node);
  return static_cast<Id>(nodes_.size() - 1);
}

PlainData::Id PlainData::add_number(std::int64_t number) {
  return add({.kind = Kind::number, .number = number});
}

PlainData::Id PlainData::add_text(std::string_view lasting_text) {
  const auto size = static_cast<std::uint32_t>(lasting_text.size());
  return add({.kind = Kind::text, .size = size, .expanded_size = 1 + size / 8, .text = lasting_text.data()});
}

PlainData::Id PlainData::add_copy(std::string_view text) {
  if (text.size() > copies_.capacity() - copies_.size()) throw InputError("its texts are longer than it is");
  copies_.insert(copies_.end(), text.begin(), text.end());
  return add_text({copies_.data() + copies_.size() - text.size(), text.size()});
}

PlainData::Id PlainData::add_container(Kind kind) { return add({.kind = kind, .depth = 1, .first_item = 0}); }

void PlainData::append(Id container, std::span<const Id> items) {
  Node& node = nodes_[container];
  if (node.kind != Kind::list && node.kind != Kind::dictionary)
    throw InputError("it adds items to what is no list or dictionary");
  std::uint64_t expanded_size = node.expanded_size;
  for (const Id item : items) {
    nodes_[item].is_inside_another = true;
    node.depth = std::max(node.depth, static_cast<std::uint8_t>(nodes_[item].depth + 1));
    expanded_size += nodes_[item].expanded_size;
  }
  if (node.is_inside_another) throw InputError("a list or dictionary in it holds itself");
  if (node.depth > deepest_nesting)
    throw InputError(fmt::format("it is nested more than {} levels deep", deepest_nesting));
  if (expanded_size > largest_expanded_size_)
    throw InputError(
        fmt::format("its shared references expand to more than {} times its size", most_expansion));
  node.expanded_size = static_cast<std::uint32_t>(expanded_size);

  const std::size_t size = node.size + items.size();
  if (size > node.capacity) {
    const std::size_t capacity = std::max<std::size_t>(size, 2 * std::size_t{node.size});
    const std::size_t first = items_.size();
    if (first + capacity > most_items) throw InputError(fmt::format("it has more than {} items", most_items));
    items_.resize(first + capacity);
    std::copy_n(items_.data() + node.first_item, node.size, items_.data() + first);
    node.first_item = first;
    node.capacity = static_cast<std::uint32_t>(capacity);
  }
  std::ranges::copy(items, items_.data() + node.first_item + node.size);
  node.size = static_cast<std::uint32_t>(size);
}

PlainData::Value parse_plain_json(std::string_view text, PlainData& data) {
  PlainJsonBuilder builder(data);
  // No other file uses this kind of document, so the linker keeps this copy of the lexer.
  nlohmann::json::sax_parse(text, &builder);
  return data.value(builder.result());
}

}  // namespace ncclbench::dumps
