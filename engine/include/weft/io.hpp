// NumPy's file formats. Any fault is an IOError that names the file and the cause.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <weft/array.hpp>

namespace weft {

/// Reads a file that `np.save` wrote.
[[nodiscard]] WEFT_API Array load_npy(const std::filesystem::path& path);

/// Reads every member of a file that `np.savez` or `np.savez_compressed` wrote, by name.
[[nodiscard]] WEFT_API std::map<std::string, Array> load_npz(const std::filesystem::path& path);

/// Evaluates `x` and writes it for `np.load`.
WEFT_API void save_npy(const std::filesystem::path& path, const Array& x);

/// Evaluates the arrays and writes them into one archive for `np.load`.
WEFT_API void save_npz(const std::filesystem::path& path,
                       const std::map<std::string, Array>& arrays);

}  // namespace weft
