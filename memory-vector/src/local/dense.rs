//! sentence-transformers' `Dense` module, which some models apply after pooling.

use serde_json::Value;
use trilith_core::{Error, Fault, Result};

use super::layout::{Module, read_json};
use crate::quantized::dot_product;

pub(super) struct DenseLayer {
    input_size: usize,
    /// One row of `input_size` values for each output.
    weights: Vec<f32>,
    bias: Option<Vec<f32>>,
    activation: fn(f32) -> f32,
}

impl DenseLayer {
    /// Loads `module`, and adds its parameters to the model's `hasher`.
    pub(super) fn from_module(module: &Module, hasher: &mut blake3::Hasher) -> Result<Self> {
        let build_error =
            |cause: &str| Error::Model(format!("{}: {cause}", module.directory.display()));
        let config = read_json(&module.directory.join("config.json"))?;
        if module.class_name != "Dense" || config["use_residual"] == true {
            return Err(build_error(&format!(
                "this `{}` module is not supported; export the model to ONNX with a \
                 `sentence_embedding` output",
                module.class_name
            )));
        }
        let activation_name = config["activation_function"].as_str().unwrap_or("Tanh");
        let activation: fn(f32) -> f32 = match activation_name.rsplit('.').next() {
            Some("Identity") => |x| x,
            Some("Tanh") => f32::tanh,
            Some("ReLU") => |x| x.max(0.0),
            _ => return Err(build_error(&format!("unsupported activation `{activation_name}`"))),
        };
        let path = module.directory.join("model.safetensors");
        let file = std::fs::read(&path).map_err(Error::io(&path))?;
        hasher.update(&file).update(activation_name.as_bytes());

        let input_size = config["in_features"].as_u64().unwrap_or(0) as usize;
        let weights = read_tensor(&file, "linear.weight")
            .filter(|weights| input_size > 0 && weights.len().is_multiple_of(input_size))
            .ok_or_else(|| {
                build_error("`linear.weight` must be F32, with `in_features` columns")
            })?;
        let bias = read_tensor(&file, "linear.bias");
        if config["bias"] != false
            && bias.as_ref().map(Vec::len) != Some(weights.len() / input_size)
        {
            return Err(build_error("`linear.bias` must be F32, with one value for each output"));
        }
        Ok(Self { input_size, weights, bias, activation })
    }

    pub(super) fn transform_vector(&self, input: &[f32]) -> Result<Vec<f32>, Fault> {
        if input.len() != self.input_size {
            let (expected, actual) = (self.input_size, input.len());
            return Err(Fault::permanent(format!(
                "a Dense module expects {expected} inputs and received {actual}"
            )));
        }
        let compute_output = |(index, row): (usize, &[f32])| {
            let bias = self.bias.as_ref().and_then(|bias| bias.get(index)).unwrap_or(&0.0);
            (self.activation)(dot_product(row, input) + bias)
        };
        Ok(self.weights.chunks(self.input_size).enumerate().map(compute_output).collect())
    }
}

/// Reads an F32 tensor from a safetensors `file`: a header length, a JSON header, then the data.
fn read_tensor(file: &[u8], name: &str) -> Option<Vec<f32>> {
    let (header_length, rest) = file.split_first_chunk()?;
    let (header, data) = rest.split_at_checked(u64::from_le_bytes(*header_length) as usize)?;
    let header: Value = serde_json::from_slice(header).ok()?;
    let tensor = header.get(name).filter(|tensor| tensor["dtype"] == "F32")?;
    let [start, end] = [0, 1].map(|index| tensor["data_offsets"][index].as_u64());
    let bytes = data.get(start? as usize..end? as usize)?;
    Some(bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)).collect())
}
