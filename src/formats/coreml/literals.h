/// The types and constants of an ML Program.
#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "formats/coreml/program.h"
#include "formats/weight_files.h"

namespace sanderling::coreml {

/// Reads a ValueType. Only a tensor, or the state that holds one, gives a dtype and a shape.
Port read_port(std::string_view name, const Message& type);

class LiteralReader {
 public:
  LiteralReader(const ModelBytes& model, formats::WeightFiles& files, formats::ReadBudget& budget,
                const Stop& stop)
      : model_(model), files_(files), budget_(budget), stop_(stop) {}

  /// Reads a Value: a tensor, or a list of strings or integers. Integers of 1, 3 or 6 bits become
  /// uint8.
  Tensor read(const Message& value);

 private:
  Tensor read_immediate(const Message& data, std::int64_t data_type, const Shape& shape);
  Tensor read_blob(const Message& blob, std::int64_t data_type, const Shape& shape);
  Tensor from_bytes(const Tensor& bytes, std::int64_t data_type, const Shape& shape);

  const ModelBytes& model_;
  formats::WeightFiles& files_;
  formats::ReadBudget& budget_;
  const Stop& stop_;
  /// By file, offset, type and shape. Functions share their weights, which are unpacked once.
  std::map<std::tuple<std::string_view, std::uint64_t, std::int64_t, Shape>, Tensor> blobs_;
};

}  // namespace sanderling::coreml
