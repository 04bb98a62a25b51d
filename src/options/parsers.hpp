#pragma once

// Parsers for the text of a flag. Each throws InputError unless the whole text has the form that it asks for.

#include <string>
#include <vector>

#include "options/option.hpp"

namespace ctrecon {

/// Sets an option's field from the text of its flag. A switch ignores the text.
void set_from_text(const Option& option, const std::string& text);

/// Throws InputError unless the window of a preview or a sheet rises, and has its percentiles from 0% to 100%.
void check_picture_window(const VoxelEncoding& greys);

/// Parses a finite number.
double parse_number(const std::string& text);
/// Parses a whole number of `least` or more.
Index parse_whole(const std::string& text, Index least = 1);
/// Parses "A:B", where either end may be left out.
IndexRange parse_range(const std::string& text);
/// Parses "X,Y,Z". With `one_for_all`, a single number stands for all three.
Eigen::Vector3d parse_vector(const std::string& text, bool one_for_all);
/// Parses "FIRST:LAST", which counts lines from 1 and includes both ends, into a range that counts from 0.
IndexRange parse_lines(const std::string& text);
/// Parses "FIRST:LAST" or "FIRST:LAST:STEP" into the list of at most 100 numbers that it stands for.
std::vector<double> parse_sweep(const std::string& text);
/// Parses "I/N", or "auto" for the place of this process in a Slurm array, an srun step or an mpirun.
Shard parse_shard(const std::string& text);
/// Returns the position of `text` among `words`.
std::size_t parse_choice(const std::string& text, const std::vector<std::string_view>& words);

/// Returns all fields between the separators, including empty ones.
std::vector<std::string> split(const std::string& text, char separator);
/// Returns the `count` fields between commas. With `one_for_all`, a single field stands for all of them.
std::vector<std::string> split_fields(const std::string& text, std::size_t count, bool one_for_all);

}  // namespace ctrecon
