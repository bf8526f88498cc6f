// NumPy's file formats, and DLPack. A fault in a file is an IOError that names it and the cause.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <weft/array.hpp>

struct DLManagedTensor;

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

/// Borrows a tensor on the CPU or a GPU, as `borrow` does, and calls its deleter after the last
/// use. If this throws, the tensor is still the caller's.
[[nodiscard]] WEFT_API Array from_dlpack(DLManagedTensor* tensor);

/// Evaluates `x`, waits for it, and shares its memory. The receiver calls the tensor's deleter, and
/// must not write to the elements.
[[nodiscard]] WEFT_API DLManagedTensor* to_dlpack(const Array& x);

}  // namespace weft
