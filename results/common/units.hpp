#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ncclbench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Microseconds = std::chrono::duration<double, std::micro>;

inline constexpr std::uint64_t KiB = 1024;
inline constexpr std::uint64_t MiB = 1024 * KiB;
inline constexpr std::uint64_t GiB = 1024 * MiB;

/// Reads "4096", "8K", "1.5M" or "2GiB". As in nccl-tests, every suffix is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// A buffer size in powers of 1024: "8 B", "1.5 KiB", "64 MiB".
std::string format_size(std::uint64_t bytes);

/// An amount of traffic in powers of 1000: "1.2 GB".
std::string format_traffic(std::uint64_t bytes);

/// Three significant digits and never an exponent: "0.0478", "46.1", "1234".
std::string format_figure(double value);

/// "850 us", "12.3 ms", "4.10 s".
std::string format_duration(Microseconds time);

/// A link rate: "48 Mbit/s", "15.1 Gbit/s".
std::string format_rate(double Gbps);

/// "2026-01-31T12:00:00Z".
std::string format_time(std::chrono::system_clock::time_point time);
std::optional<std::chrono::system_clock::time_point> parse_time(const std::string& text);

}  // namespace ncclbench
