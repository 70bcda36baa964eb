#include "results/readers/text_source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "results/common/error.hpp"
#include "results/common/messages.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::readers {
namespace {

constexpr std::size_t block_bytes = 64 * KiB;
constexpr std::size_t sniffed_bytes = 4 * KiB;

// Logs shrink 5 to 50 times. A small file may have any ratio.
constexpr std::uint64_t bomb_ratio = 200;
constexpr std::uint64_t bomb_bytes = 128 * MiB;
// Only a few bytes over and over come near gzip's limit of 1,032, and as lines they are slow to read.
constexpr std::uint64_t utmost_ratio = 900;
constexpr std::uint64_t utmost_bytes = 4 * MiB;

bool looks_binary(std::string_view text) {
  text = text.substr(0, sniffed_bytes);
  const auto is_odd = [](unsigned char c) { return c < '\a' || (c > '\r' && c < ' ' && c != '\x1b'); };
  return 25 * static_cast<std::size_t>(std::count_if(text.begin(), text.end(), is_odd)) > text.size();
}

}  // namespace

TextSource::TextSource(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()) {
  print_verbose("reading " + name_);
  open(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

TextSource::TextSource(std::string name, std::string_view bytes) : name_(std::move(name)) {
  const int descriptor = ::memfd_create("text", MFD_CLOEXEC);
  open(descriptor);
  if (::pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    fail(std::generic_category().message(errno));
}

void TextSource::open(int descriptor) {
  if (descriptor < 0) fail(std::generic_category().message(errno));
  file_.reset(::gzdopen(descriptor, "r"), ::gzclose);  // zlib passes a file that is not packed through
}

void TextSource::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}: {}", name_, problem));
}

std::string_view TextSource::read_bytes() {
  bytes_.resize(block_bytes);
  const int count = ::gzread(file_.get(), bytes_.data(), block_bytes);
  int error = Z_OK;
  const std::string_view reason = ::gzerror(file_.get(), &error);
  if (error == Z_ERRNO) fail(std::generic_category().message(errno));
  if (error != Z_OK && error != Z_BUF_ERROR)  // the second is a file that is cut off
    fail(fmt::format("damaged gzip data ({})", trim(reason.substr(reason.find(": ") + 1))));
  bytes_.resize(static_cast<std::size_t>(count));
  total_bytes_ += bytes_.size();

  const auto packed = static_cast<std::uint64_t>(::gzoffset(file_.get()));
  const bool is_measurable = ::gzdirect(file_.get()) == 0 && ::gzoffset(file_.get()) >= 0;  // a pipe is not
  if (is_measurable && ((!expects_repetition_ && total_bytes_ > std::max(bomb_bytes, bomb_ratio * packed)) ||
                        total_bytes_ > std::max(utmost_bytes, utmost_ratio * packed))) {
    fail(fmt::format(
        "unpacks to over {} times its size, like a gzip bomb; if it is valid, pipe it through zcat",
        bomb_ratio));
  }
  return bytes_;
}

std::string_view TextSource::take_byte_order_mark(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) return start.substr(3);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    utf16_decoder_.reset(::iconv_open("UTF-8", "UTF-16"), ::iconv_close);  // which reads the mark itself
  return start;
}

std::string_view TextSource::from_utf16(std::string_view bytes) {
  undecoded_ += bytes;
  converted_.resize(2 * undecoded_.size());
  char* input = undecoded_.data();
  char* output = converted_.data();
  std::size_t input_left = undecoded_.size();
  std::size_t output_left = converted_.size();
  if (::iconv(utf16_decoder_.get(), &input, &input_left, &output, &output_left) != 0 && errno != EINVAL)
    fail("holds invalid UTF-16");
  undecoded_.erase(0, undecoded_.size() - input_left);
  converted_.resize(converted_.size() - output_left);
  return converted_;
}

std::string_view TextSource::read() {
  if (!peeked_.empty()) return std::exchange(peeked_, {});
  const bool first = total_bytes_ == 0;
  std::string_view block = read_bytes();
  if (first) block = take_byte_order_mark(block);
  if (utf16_decoder_) block = from_utf16(block);
  if (first && looks_binary(block) && !(accepts_pickle_ && starts_as_pickle(block))) {
    fail(
        "holds binary data, not text. UTF-16 needs a byte order mark, and an xz, zstd, bzip2 or zip file "
        "must be unpacked first");
  }
  return block;
}

std::string_view TextSource::peek() { return peeked_ = read(); }

std::string TextSource::read_all(std::uint64_t limit_bytes) {
  std::string text;
  for (std::string_view block = read(); !block.empty(); block = read()) {
    if (text.size() + block.size() > limit_bytes)
      fail("is larger than the limit of " + format_size(limit_bytes));
    text += block;
  }
  return text;
}

}  // namespace ncclbench::readers
