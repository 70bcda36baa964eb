#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace ncclbench::readers {

/// A text file, block by block, as UTF-8: gzip is unpacked, and a byte order mark says whether the text is
/// UTF-16. Throws InputError, naming the file, for what cannot be read, is binary or is a gzip bomb.
class TextSource {
 public:
  /// "-" is standard input.
  explicit TextSource(const std::filesystem::path& path);

  TextSource(std::string name, std::string_view bytes);

  const std::string& name() const { return name_; }

  /// The next block, which is valid until the next call. Empty at the end, also of a gzip file that is cut
  /// off.
  std::string_view read();

  /// What `read` will return next.
  std::string_view peek();

  /// All that is left. Throws where that is more than the limit.
  std::string read_all(std::uint64_t limit_bytes);

  /// For a file that is read at little cost however well it was packed, such as a trace.
  void expect_repetition() { expects_repetition_ = true; }

  /// Before the first read: a file that starts as a pickle is handed over as it is.
  void accept_pickle() { accepts_pickle_ = true; }

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void open(int descriptor);
  std::string_view read_bytes();
  std::string_view take_byte_order_mark(std::string_view start);
  std::string_view from_utf16(std::string_view bytes);

  std::string name_;
  std::shared_ptr<gzFile_s> file_;
  std::shared_ptr<void> utf16_decoder_;
  std::string bytes_, converted_;
  std::string undecoded_;  // the start of a UTF-16 character that the next block completes
  std::string_view peeked_;
  std::uint64_t total_bytes_ = 0;
  bool expects_repetition_ = false;
  bool accepts_pickle_ = false;
};

/// Whether the bytes start as those of Python's pickle do, from its protocol 2 on.
inline bool starts_as_pickle(std::string_view start) {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

}  // namespace ncclbench::readers
