#include "codegen/llvm/link.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <utility>

#include <weft/error.hpp>

namespace weft::codegen {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::uint64_t max_alignment = 64;

[[noreturn]] void refuse(const std::string& reason) {
  throw CompileError("cannot link a kernel: " + reason);
}

Bytes part_of(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse("its object is cut short");
  return bytes.subspan(offset, size);
}

template <class T>
std::vector<T> records_in(Bytes bytes) {
  std::vector<T> records(bytes.size() / sizeof(T));
  std::ranges::copy(bytes.first(records.size() * sizeof(T)),
                    std::as_writable_bytes(std::span(records)).begin());
  return records;
}

/// Completes an ADRP, which takes the address of a page. Where an ADR reaches, it becomes that,
/// since early Cortex-A53s can get an ADRP at the end of a page wrong.
std::uint32_t page_address(std::uint32_t word, std::int64_t place, std::int64_t address) {
  const std::int64_t bytes = (address & -4096) - place;
  const bool is_near = std::abs(bytes) < 1 << 20;
  const auto distance =
      static_cast<std::uint32_t>(is_near ? bytes : (address >> 12) - (place >> 12));
  return (is_near ? word & 0x7fff'ffff : word) | (distance & 3) << 29 |
         (distance >> 2 & 0x7'ffff) << 5;
}

/// The `word` at `place` in the image, once it refers to `address`. No two architectures share the
/// number of a type.
std::uint32_t relocated(std::uint32_t type, std::uint32_t word, std::int64_t place,
                        std::int64_t address) {
  const auto within_page = [&](int unit) {
    return word | static_cast<std::uint32_t>(address % 4096 / unit) << 10;
  };
  switch (type) {
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_AARCH64_PREL32: return static_cast<std::uint32_t>(address - place);
    case R_AARCH64_ADR_PREL_PG_HI21: return page_address(word, place, address);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return within_page(1);
    case R_AARCH64_LDST16_ABS_LO12_NC: return within_page(2);
    case R_AARCH64_LDST32_ABS_LO12_NC: return within_page(4);
    case R_AARCH64_LDST64_ABS_LO12_NC: return within_page(8);
    case R_AARCH64_LDST128_ABS_LO12_NC: return within_page(16);
    default: refuse("it has a relocation of type " + std::to_string(type));
  }
}

class Linker {
 public:
  explicit Linker(Bytes object) : object_(object) {
    const auto header = records_in<Elf64_Ehdr>(part_of(object, 0, sizeof(Elf64_Ehdr))).front();
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) refuse("its object is not ELF");
    sections_ = records_in<Elf64_Shdr>(
        part_of(object, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
    const auto table = std::ranges::find(sections_, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
    if (table == sections_.end()) refuse("its object has no symbols");
    symbols_ = records_in<Elf64_Sym>(contents(*table));
    names_ = contents(section(table->sh_link));
  }

  std::vector<std::byte> link(std::string_view entry) && {
    const std::size_t code = section_starting_with(entry);
    place(code);
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      if (i != code && (sections_[i].sh_flags & SHF_ALLOC) != 0) place(i);
    }
    for (const Elf64_Shdr& list : sections_) {
      if (list.sh_type != SHT_RELA || !offsets_.contains(list.sh_info)) continue;
      for (const Elf64_Rela& relocation : records_in<Elf64_Rela>(contents(list))) {
        relocate(offsets_[list.sh_info], relocation);
      }
    }
    return std::move(image_);
  }

 private:
  const Elf64_Shdr& section(std::size_t index) const {
    if (index >= sections_.size()) refuse("its object lacks a section");
    return sections_[index];
  }

  Bytes contents(const Elf64_Shdr& header) const {
    return part_of(object_, header.sh_offset, header.sh_size);
  }

  std::string name_of(const Elf64_Sym& symbol) const {
    const Bytes rest = part_of(names_, symbol.st_name, names_.size() - symbol.st_name);
    const std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size());
    return std::string(text.substr(0, text.find('\0')));
  }

  std::size_t section_starting_with(std::string_view entry) const {
    for (const Elf64_Sym& symbol : symbols_) {
      if (name_of(symbol) == entry && symbol.st_shndx != SHN_UNDEF && symbol.st_value == 0) {
        return symbol.st_shndx;
      }
    }
    refuse("its code does not start with `" + std::string(entry) + "`");
  }

  void place(std::size_t index) {
    const Elf64_Shdr& header = section(index);
    if ((header.sh_flags & SHF_WRITE) != 0) refuse("it holds writable data");
    const std::uint64_t alignment = std::max<std::uint64_t>(header.sh_addralign, 1);
    if (alignment > max_alignment) refuse("it wants an alignment of " + std::to_string(alignment));
    image_.resize((image_.size() + alignment - 1) / alignment * alignment);
    offsets_[index] = image_.size();
    const Bytes bytes = contents(header);
    image_.insert(image_.end(), bytes.begin(), bytes.end());
  }

  void relocate(std::uint64_t section_offset, const Elf64_Rela& relocation) {
    const std::size_t index = ELF64_R_SYM(relocation.r_info);
    if (index >= symbols_.size()) refuse("its object lacks a symbol");
    const Elf64_Sym& symbol = symbols_[index];
    const auto home = offsets_.find(symbol.st_shndx);
    if (home == offsets_.end()) refuse("it needs the outside symbol `" + name_of(symbol) + "`");
    const std::uint64_t place = section_offset + relocation.r_offset;
    std::uint32_t word = 0;
    if (place >= image_.size() || image_.size() - place < sizeof word) {
      refuse("it has a relocation outside its code");
    }
    std::memcpy(&word, &image_[place], sizeof word);
    word =
        relocated(ELF64_R_TYPE(relocation.r_info), word, static_cast<std::int64_t>(place),
                  static_cast<std::int64_t>(home->second + symbol.st_value) + relocation.r_addend);
    std::memcpy(&image_[place], &word, sizeof word);
  }

  Bytes object_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Sym> symbols_;
  Bytes names_;
  std::map<std::size_t, std::uint64_t> offsets_;  ///< in the image, by section
  std::vector<std::byte> image_;
};

}  // namespace

std::vector<std::byte> link_image(std::span<const std::byte> object, std::string_view entry) {
  return Linker(object).link(entry);
}

}  // namespace weft::codegen
