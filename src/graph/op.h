/// What every operator provides. The operators themselves are in ops/.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace sanderling {

class EvalContext;
class InferContext;

/// An order of axes: axis i of the result is axis `permutation[i]` of the input.
using Permutation = std::vector<int>;

/// Holds any struct of attributes that has
///
///     static constexpr std::string_view kName;  // Unique.
///     void infer(InferContext&) const;     // Checks the inputs and sets the outputs' types.
///     void reference(EvalContext&) const;  // A plain serial loop that polls.
///
/// and, where they apply, `kAllocatesOutputs`, `kHasEffects` and the members named like the
/// functions below.
class Op {
 public:
  template <typename Attributes>
    requires requires { Attributes::kName; }
  Op(Attributes attributes)  // NOLINT(google-explicit-constructor)
      : holder_(std::make_shared<Holder<Attributes>>(std::move(attributes))) {}

  /// The attributes, or null if this is another operator.
  template <typename Attributes>
  const Attributes* as() const {
    if (holder_->name != Attributes::kName) return nullptr;
    return &static_cast<const Holder<Attributes>&>(*holder_).attributes;
  }

  std::string_view name() const { return holder_->name; }
  void infer(InferContext& context) const { holder_->infer(context); }
  void reference(EvalContext& context) const { holder_->reference(context); }

  /// True if only running it tells its outputs' sizes. Its reference then calls set_output().
  bool allocates_outputs() const { return holder_->allocates_outputs(); }
  /// True if it uses the Session's state or the world, so that it must run where it stands, even
  /// if nothing reads its outputs. Such an operator allocates its outputs.
  bool has_effects() const { return holder_->has_effects(); }
  /// If the output is the input's real values in another order of axes (an empty one for the same
  /// order) or another encoding, that order.
  std::optional<Permutation> relabeling() const { return holder_->relabeling(); }

 private:
  struct Interface {
    explicit Interface(std::string_view name) : name(name) {}
    virtual ~Interface() = default;
    virtual void infer(InferContext& context) const = 0;
    virtual void reference(EvalContext& context) const = 0;
    virtual bool allocates_outputs() const = 0;
    virtual bool has_effects() const = 0;
    virtual std::optional<Permutation> relabeling() const = 0;
    std::string_view name;
  };

  template <typename Attributes>
  struct Holder final : Interface {
    explicit Holder(Attributes attributes)
        : Interface(Attributes::kName), attributes(std::move(attributes)) {}
    void infer(InferContext& context) const override { attributes.infer(context); }
    void reference(EvalContext& context) const override { attributes.reference(context); }
    bool allocates_outputs() const override {
      return requires { Attributes::kAllocatesOutputs; } || has_effects();
    }
    bool has_effects() const override {
      return requires { Attributes::kHasEffects; };
    }
    std::optional<Permutation> relabeling() const override {
      if constexpr (requires { attributes.relabeling(); }) return attributes.relabeling();
      return std::nullopt;
    }
    Attributes attributes;
  };

  std::shared_ptr<const Interface> holder_;
};

}  // namespace sanderling
