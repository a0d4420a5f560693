#include <gmock/gmock.h>
#include <sanderling/model.h>

#include <fstream>
#include <random>

#include "formats/openvino/importer.h"
#include "support/corpus.h"

namespace sanderling::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// y = relu(x * weights), through a FakeQuantize that is exact for it, and added to a variable.
constexpr std::string_view kSmallNetwork = R"(<net version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="1,2" element_type="f32"/>
  <output><port id="0"/></output></layer>
<layer id="1" name="weights" type="Const" version="opset1">
  <data shape="2,2" element_type="f32" offset="0" size="16"/><output><port id="0"/></output></layer>
<layer id="2" name="low" type="Const" version="opset1">
  <data shape="" element_type="f32" offset="16" size="4"/><output><port id="0"/></output></layer>
<layer id="3" name="high" type="Const" version="opset1">
  <data shape="1" element_type="f32" offset="20" size="4"/><output><port id="0"/></output></layer>
<layer id="4" name="product" type="MatMul" version="opset1"><data transpose_b="true"/>
  <input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="5" name="round" type="FakeQuantize" version="opset1"><data levels="256"/>
  <input><port id="0"/><port id="1"/><port id="2"/><port id="3"/><port id="4"/></input>
  <output><port id="5"/></output></layer>
<layer id="6" name="before" type="ReadValue" version="opset6"><data variable_id="sum"/>
  <output><port id="0" precision="FP32"><dim>1</dim><dim>2</dim></port></output></layer>
<layer id="7" name="y" type="Add" version="opset1">
  <input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="8" name="keep" type="Assign" version="opset6"><data variable_id="sum"/>
  <input><port id="0"/></input></layer>
<layer id="9" name="end" type="Result" version="opset1"><input><port id="0"/></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="4" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="4" to-port="1"/>
<edge from-layer="4" from-port="2" to-layer="5" to-port="0"/>
<edge from-layer="2" from-port="0" to-layer="5" to-port="1"/>
<edge from-layer="3" from-port="0" to-layer="5" to-port="2"/>
<edge from-layer="2" from-port="0" to-layer="5" to-port="3"/>
<edge from-layer="3" from-port="0" to-layer="5" to-port="4"/>
<edge from-layer="5" from-port="5" to-layer="7" to-port="0"/>
<edge from-layer="6" from-port="0" to-layer="7" to-port="1"/>
<edge from-layer="7" from-port="2" to-layer="8" to-port="0"/>
<edge from-layer="7" from-port="2" to-layer="9" to-port="0"/>
</edges></net>)";
constexpr std::array<float, 6> kSmallWeights = {1, 2, -3, 1, 0, 255};

Model load_ir(std::string_view xml, std::span<const std::byte> weights) {
  LoadOptions options{.threads = 1};
  options.external_data["model.bin"] = {weights};
  return load(std::as_bytes(std::span(xml)), options);
}

Model load_small_ir(std::string_view xml) {
  return load_ir(xml, std::as_bytes(std::span(kSmallWeights)));
}

/// Loads and runs the text with one digit changed, many times. Gives how often that was refused.
int count_refusals(const std::string& xml, std::span<const std::byte> weights, int trials) {
  std::mt19937 generator(1);
  int refusals = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::string damaged = xml;
    const std::size_t place = damaged.find_first_of("0123456789", generator() % xml.size());
    if (place != std::string::npos) damaged[place] = "0123456789-?"[generator() % 12];
    try {
      const Model model = load_ir(damaged, weights);
      const TensorInfo& input = model.signature().inputs.at(0);
      if (input.bytes < 0 || input.bytes > 1 << 15) continue;
      model.session().run({{input.name, Tensor(input.dtype, input.shape)}});
    } catch (const Error& error) {
      EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
      ++refusals;
    }
  }
  return refusals;
}

TEST(OpenVinoTest, RunsAndKeepsState) {
  Session session = load_small_ir(kSmallNetwork).session();
  const std::vector<float> x = {3, 4};
  for (const float sum : {11.0F, 22.0F}) {
    const Outputs outputs = session.run({{"x", TensorView(x, {1, 2})}});
    EXPECT_THAT(outputs["y"].values<float>(), ElementsAre(sum, 0));
  }
}

TEST(OpenVinoTest, OverridesTakeThePlaceOfConstants) {
  const std::vector<float> replacement = {5, 6, 7, 8};
  ModelBytes bytes{std::as_bytes(std::span(kSmallNetwork))};
  bytes.external_data["model.bin"] = Tensor(DType::kUInt8, {sizeof kSmallWeights});
  bytes.overrides = std::make_shared<WeightOverrides>(
      NamedWeights{{"weights", Tensor::copy_of(TensorView(replacement, {2, 2}))}});
  const ImportedModel model = openvino::kFormat.import(bytes, Stop());
  const std::deque<Value>& values = model.entry_points[0].graph->values;
  EXPECT_THAT(std::ranges::find(values, "weights", &Value::name)->constant()->values<float>(),
              ElementsAre(5, 6, 7, 8));
}

TEST(OpenVinoTest, RefusesEveryTruncation) {
  for (std::size_t size = 0; size + 1 < kSmallNetwork.size(); size += 7)
    EXPECT_THROW(load_small_ir(kSmallNetwork.substr(0, size)), Error) << size;
}

TEST(OpenVinoTest, RefusesBodiesNestedTooDeeply) {
  std::string xml = R"(<net version="11">)";
  for (int i = 0; i < 5000; ++i) xml += R"(<layers><layer id="0" type="Loop"><body>)";
  for (int i = 0; i < 5000; ++i) xml += "</body></layer></layers>";
  EXPECT_THAT([&] { load_small_ir(xml + "</net>"); },
              testing::ThrowsMessage<Error>(HasSubstr("nested beyond the limit")));
}

TEST(OpenVinoTest, SurvivesDamage) {
  EXPECT_GT(
      count_refusals(std::string(kSmallNetwork), std::as_bytes(std::span(kSmallWeights)), 400),
      100);
}

class OpenVinoCorpusTest : public WithCorpus {
 protected:
  std::string contents(const std::string& name) const {
    std::ifstream stream(corpus / "openvino" / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }
};

TEST_F(OpenVinoCorpusTest, SurvivesDamage) {
  for (const std::string name : {"samplenet", "landmarks-regression-retail-0009_fp16-int8"}) {
    const std::string weights = contents(name + ".bin");
    EXPECT_GT(count_refusals(contents(name + ".xml"), std::as_bytes(std::span(weights)), 12), 0);
  }
}

TEST_F(OpenVinoCorpusTest, FindsNoFaceInABlackImage) {
  const Model model = load(corpus / "openvino/face-detection-retail-0004_fp16-int8.xml");
  const Outputs outputs =
      model.session().run({{"data", Tensor(DType::kFloat32, {1, 3, 300, 300})}});
  EXPECT_THAT(outputs[0].shape(), ElementsAre(1, 1, 200, 7));
  EXPECT_LT(outputs[0].values<float>()[2], 0.5F);
}

}  // namespace
}  // namespace sanderling::test
