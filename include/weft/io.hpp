// NumPy's file formats, safetensors, and DLPack. A fault in a file is an IOError that names it and
// the cause.
#pragma once

#include <concepts>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include <weft/array.hpp>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace weft {

/// The arrays of an .npz file, by name. Members that Weft has no array for, such as text, are not
/// in the map but in `unsupported`, and asking for one is an IOError that names it and its dtype.
class WEFT_API Npz : public std::map<std::string, Array> {
 public:
  using map::map;
  Npz() = default;
  Npz(map arrays) : map(std::move(arrays)) {}

  Array& at(const std::string& name) {
    require_supported(name);
    return map::at(name);
  }
  const Array& at(const std::string& name) const {
    require_supported(name);
    return map::at(name);
  }
  /// To put an array in the place of an unsupported member, use `insert_or_assign`.
  Array& operator[](const std::string& name) {
    require_supported(name);
    return map::operator[](name);
  }

  /// The name of each member that was not loaded, and the reason.
  std::map<std::string, std::string> unsupported;

 private:
  void require_supported(const std::string& name) const;
};

namespace detail {

WEFT_API void require_all_members(const Npz& arrays);
WEFT_API Array from_dlpack_versioned(DLManagedTensorVersioned* tensor);

}  // namespace detail

/// Reads a file that `np.save` wrote.
[[nodiscard]] WEFT_API Array load_npy(const std::filesystem::path& path);

/// Reads a file that `np.savez` or `np.savez_compressed` wrote.
[[nodiscard]] WEFT_API Npz load_npz(const std::filesystem::path& path);

/// Evaluates `x` and writes it for `np.load`.
WEFT_API void save_npy(const std::filesystem::path& path, const Array& x);

/// Evaluates the arrays and writes them into one archive for `np.load`.
WEFT_API void save_npz(const std::filesystem::path& path,
                       const std::map<std::string, Array>& arrays);

/// The same, but an IOError if the new archive would lack a member that is in `unsupported`.
void save_npz(const std::filesystem::path& path, const std::same_as<Npz> auto& arrays) {
  detail::require_all_members(arrays);
  save_npz(path, static_cast<const std::map<std::string, Array>&>(arrays));
}

struct Safetensors {
  std::map<std::string, Array> arrays;
  std::map<std::string, std::string> metadata{};
};

/// Maps a .safetensors file, so that elements are read when they are used. It may be replaced or
/// removed meanwhile, but not written over. A dtype that Weft lacks is an IOError.
[[nodiscard]] WEFT_API Safetensors load_safetensors(const std::filesystem::path& path);

/// Evaluates the arrays and writes them. The format has every dtype but complex128.
WEFT_API void save_safetensors(const std::filesystem::path& path,
                               const std::map<std::string, Array>& arrays,
                               const std::map<std::string, std::string>& metadata = {});

/// Borrows a tensor on the CPU or a GPU, as `borrow` does, and calls its deleter after the last
/// use. If this throws, the tensor is still the caller's.
[[nodiscard]] WEFT_API Array from_dlpack(DLManagedTensor* tensor);

/// The same for a tensor of DLPack 1.x, read-only or not. Another major version is a ValueError.
template <std::same_as<DLManagedTensorVersioned> Tensor>  // so that `nullptr` is not ambiguous
[[nodiscard]] Array from_dlpack(Tensor* tensor) {
  return detail::from_dlpack_versioned(tensor);
}

/// Evaluates `x`, waits for it, and shares its memory. The receiver calls the tensor's deleter, and
/// must not write to the elements.
[[nodiscard]] WEFT_API DLManagedTensor* to_dlpack(const Array& x);

/// The same as a tensor of DLPack 1.0, which is flagged read-only.
[[nodiscard]] WEFT_API DLManagedTensorVersioned* to_dlpack_versioned(const Array& x);

}  // namespace weft
