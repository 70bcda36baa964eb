// The opcodes with which protocols 2 to 5 of Python's pickle write plain data.

#include <fmt/format.h>

#include "results/common/error.hpp"
#include "results/dumps/plain_data.hpp"

namespace ncclbench::dumps {
namespace {

enum class Opcode : unsigned char {
  proto = 0x80,
  frame = 0x95,
  stop = '.',
  mark = '(',
  none = 'N',
  newtrue = 0x88,
  newfalse = 0x89,
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  long1 = 0x8a,
  binfloat = 'G',
  binunicode = 'X',
  short_binunicode = 0x8c,
  empty_dict = '}',
  empty_list = ']',
  empty_tuple = ')',
  tuple = 't',
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  append = 'a',
  appends = 'e',
  setitem = 's',
  setitems = 'u',
  binput = 'q',
  long_binput = 'r',
  memoize = 0x94,
  binget = 'h',
  long_binget = 'j',
};

class PickleParser {
 public:
  PickleParser(std::string_view bytes, PlainData& data) : bytes_(bytes), data_(data) {}

  PlainData::Id parse() {
    for (auto opcode = static_cast<Opcode>(take_number(1)); opcode != Opcode::stop;
         opcode = static_cast<Opcode>(take_number(1)))
      follow(opcode);
    return top();
  }

 private:
  using Kind = PlainData::Kind;

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("the pickle {} at byte {}", problem, position_));
  }

  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size() - position_) fail("is cut off");
    position_ += count;
    return {bytes_.data() + position_ - count, count};
  }

  /// Little-endian.
  std::uint64_t take_number(std::size_t count) {
    std::uint64_t number = 0;
    const std::string_view bytes = take(count);
    for (std::size_t place = 0; place < count; ++place)
      number |= std::uint64_t{static_cast<unsigned char>(bytes[place])} << (8 * place);
    return number;
  }

  void push_signed(std::size_t count) {
    if (count == 0 || count > sizeof(std::uint64_t)) {
      take(count);
      return push(count == 0 ? data_.add_number(0) : PlainData::none);
    }
    const std::size_t unused_bits = 64 - 8 * count;
    push(data_.add_number(static_cast<std::int64_t>(take_number(count) << unused_bits) >> unused_bits));
  }

  void push(PlainData::Id id) {
    constexpr std::size_t tallest_stack = 4'000'000;
    if (stack_.size() == tallest_stack) fail("has too many open values");
    stack_.push_back(id);
  }

  PlainData::Id top() const {
    if (stack_.empty()) fail("is damaged");
    return stack_.back();
  }

  /// The number of values above the latest mark, which is removed.
  std::size_t pop_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail("is damaged");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void move_into(PlainData::Id container, std::size_t count) {
    data_.append(container, std::span(stack_).last(count));
    stack_.resize(stack_.size() - count);
  }

  void append_to_container(std::size_t count) {
    if (count >= stack_.size()) fail("is damaged");
    move_into(stack_[stack_.size() - count - 1], count);
  }

  void make_tuple(std::size_t count) {
    if (count > stack_.size()) fail("is damaged");
    const PlainData::Id tuple = data_.add_container(Kind::list);
    move_into(tuple, count);
    push(tuple);
  }

  /// Writers number the memo's entries in order.
  void remember(std::uint64_t key) {
    if (key > memo_.size() + 1) fail("is damaged");
    if (key >= memo_.size()) memo_.resize(key + 1);
    memo_[key] = top();
  }

  void recall(std::uint64_t key) {
    if (key >= memo_.size()) fail("is damaged");
    push(memo_[key]);
  }

  void follow(Opcode opcode) {
    constexpr std::size_t most_marks = 64;
    switch (opcode) {
      case Opcode::proto: take(1); return;
      case Opcode::frame: take(8); return;
      case Opcode::mark:
        if (marks_.size() == most_marks) fail("is nested too deeply");
        return marks_.push_back(stack_.size());
      case Opcode::binfloat: take(8); [[fallthrough]];  // nothing that is read from a dump is a fraction
      case Opcode::none: return push(PlainData::none);
      case Opcode::newtrue: return push(data_.add_number(1));
      case Opcode::newfalse: return push(data_.add_number(0));
      case Opcode::binint: return push_signed(4);
      case Opcode::binint1: return push(data_.add_number(static_cast<std::int64_t>(take_number(1))));
      case Opcode::binint2: return push(data_.add_number(static_cast<std::int64_t>(take_number(2))));
      case Opcode::long1: return push_signed(take_number(1));
      case Opcode::binunicode: return push(data_.add_text(take(take_number(4))));
      case Opcode::short_binunicode: return push(data_.add_text(take(take_number(1))));
      case Opcode::empty_dict: return push(data_.add_container(Kind::dictionary));
      case Opcode::empty_list:
      case Opcode::empty_tuple: return push(data_.add_container(Kind::list));
      case Opcode::tuple: return make_tuple(pop_mark());
      case Opcode::tuple1: return make_tuple(1);
      case Opcode::tuple2: return make_tuple(2);
      case Opcode::tuple3: return make_tuple(3);
      case Opcode::append: return append_to_container(1);
      case Opcode::setitem: return append_to_container(2);
      case Opcode::appends:
      case Opcode::setitems: return append_to_container(pop_mark());
      case Opcode::binput: return remember(take_number(1));
      case Opcode::long_binput: return remember(take_number(4));
      case Opcode::memoize: return remember(memo_.size());
      case Opcode::binget: return recall(take_number(1));
      case Opcode::long_binget: return recall(take_number(4));
      case Opcode::stop: break;
    }
    throw InputError(
        fmt::format("the pickle holds more than plain data (opcode 0x{:02x} at byte {}), so it is refused. "
                    "Nothing in it was run",
                    static_cast<unsigned>(opcode), position_ - 1));
  }

  std::string_view bytes_;
  std::size_t position_ = 0;
  PlainData& data_;
  std::vector<PlainData::Id> stack_, memo_;
  std::vector<std::size_t> marks_;
};

}  // namespace

PlainData::Value parse_pickle(std::string_view bytes, PlainData& data) {
  return data.value(PickleParser(bytes, data).parse());
}

}  // namespace ncclbench::dumps
