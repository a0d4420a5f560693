/// What the rules for LSTM, RNN and SVDF share.
#pragma once

#include <limits>
#include <vector>

#include "formats/tflite/rules.h"
#include "ops/recurrence.h"

namespace sanderling::tflite {

/// Where an operator has the inputs of one direction. The lists follow ops::Recurrence's order of
/// gates, and an optional list's inputs are all given or all left out.
struct CellPlaces {
  static constexpr int kNowhere = std::numeric_limits<int>::max();

  int input = 0;
  std::vector<int> input_weights;
  std::vector<int> state_weights;
  std::vector<int> biases;
  int state;
  int memory = kNowhere;
  std::vector<int> peepholes = {};
  std::vector<int> norm_scales = {};
  int projection = kNowhere;
  int projection_bias = kNowhere;
  int side_input = kNowhere;  ///< A second sequence, with weights of its own.
  std::vector<int> side_weights = {};
};

/// Gives the states of all steps, and assigns the last. An input of rank 2 is one step.
Value* run_cell(const Operator& op, const ops::Recurrence& recurrence, const CellPlaces& places);

/// Runs two cells, the second in reverse. A side input that has no weights is the second's input.
Results run_both_ways(const Operator& op, ops::Recurrence forward, CellPlaces first,
                      ops::Recurrence backward, CellPlaces second, bool merge);

ops::Recurrence::Activation read_activation(schema::Activation activation);

/// x times the transposed weights, plus the bias, if any. x is float. With quantised weights each
/// of its rows is quantised first.
Value* weigh_floats(Builder& builder, Value* x, Value* weights, Value* bias, bool asymmetric);

/// The stored elements of the inputs, one after another. Null if they are left out.
Value* stack_plain(const Operator& op, const std::vector<int>& places);

/// A stateful input as rows of `length`, and its assignment from such rows.
Value* read_state(const Operator& op, int place, const Dim& length);
void write_state(const Operator& op, int place, Value* rows);

/// The part of run_cell() for an int8 sequence of rank 3. Gives the outputs of ops::IntegerLstm.
std::vector<Value*> run_integer_lstm(const Operator& op, const ops::Recurrence& recurrence,
                                     const CellPlaces& places, Value* x);

}  // namespace sanderling::tflite
