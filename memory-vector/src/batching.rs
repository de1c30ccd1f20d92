//! Embedding many texts, so that a failure on one text does not affect the others.
//!
//! A failed batch is bisected. A fixed control text distinguishes a bad input from an outage: if
//! the control text fails too, the error is about the service or its settings, whatever its status.

use std::collections::BTreeMap;
use std::sync::Arc;

use trilith_core::{Fault, Result};

use crate::encoder::{Encoder, RecordVectors};
use crate::quantized::dot_product;

const MAX_BATCH_SIZE: usize = 64;

const UNRELATED_TEXTS: [&str; 5] = [
    "The ferry leaves at noon if the wind drops.",
    "Could you send me last quarter's figures?",
    "Bake until golden, then let it cool.",
    "My knee has been sore since the weekend.",
    "The compiler rejects this generic function.",
];
const CONTROL_TEXT: &str = UNRELATED_TEXTS[0];

/// A distinct text, and the ordinals of the records that have it.
pub(crate) type Input<'a> = (&'a str, Vec<u32>);

/// The results by ordinal. After an outage, some ordinals are in neither map.
#[derive(Default)]
pub(crate) struct BatchResults {
    pub(crate) vectors: BTreeMap<u32, Arc<RecordVectors>>,
    pub(crate) failures: BTreeMap<u32, Fault>,
    pub(crate) outage: Option<Fault>,
}

impl BatchResults {
    fn add_vectors(&mut self, ordinals: &[u32], vectors: &Arc<RecordVectors>) {
        self.vectors.extend(ordinals.iter().map(|ordinal| (*ordinal, Arc::clone(vectors))));
    }

    /// Embeds `batch` and its halves until each text has a result. An error is an outage.
    fn embed_batch(
        &mut self,
        encoder: &Encoder,
        batch: Vec<Input<'_>>,
        filter_batch: &impl Fn(&mut Vec<Input<'_>>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut pending_batches = vec![batch];
        let mut is_first_failure = true;
        while let Some(mut batch) = pending_batches.pop() {
            filter_batch(&mut batch)?;
            if batch.is_empty() {
                continue;
            }
            let texts: Vec<_> = batch.iter().map(|(text, _)| *text).collect();
            let results = match encoder.embed_texts(&texts) {
                Ok(results) => results,
                Err(fault) if !fault.min_retry_delay().is_zero() => return Err(fault),
                Err(fault) if batch.len() == 1 => vec![Err(fault)],
                Err(_) => {
                    if std::mem::take(&mut is_first_failure) {
                        check_availability(encoder)?;
                    }
                    let second_half = batch.split_off(batch.len() / 2);
                    pending_batches.extend([second_half, batch]);
                    continue;
                }
            };
            if results.iter().any(Result::is_err) {
                check_availability(encoder)?;
            }
            for ((_, ordinals), result) in batch.iter().zip(results) {
                match result {
                    Ok(vectors) => self.add_vectors(ordinals, &vectors),
                    Err(fault) => {
                        let failures = ordinals.iter().map(|ordinal| (*ordinal, fault.clone()));
                        self.failures.extend(failures);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Embeds each `(ordinal, text)`. `filter_batch` runs before each request, to remove erased records.
pub(crate) fn embed_in_batches<'a>(
    encoder: &Encoder,
    texts: impl Iterator<Item = (u32, &'a str)>,
    filter_batch: impl Fn(&mut Vec<Input<'_>>) -> Result<(), Fault>,
) -> BatchResults {
    // Sorted by length, since a batch is padded to its longest text.
    let mut ordinals_by_text = BTreeMap::<_, Vec<u32>>::new();
    for (ordinal, text) in texts {
        let text = encoder.truncate_text(text);
        ordinals_by_text.entry((text.len(), text)).or_default().push(ordinal);
    }
    let mut results = BatchResults::default();
    let mut inputs = Vec::new();
    for ((_, text), ordinals) in ordinals_by_text {
        match encoder.find_cached(text) {
            Some(vectors) => results.add_vectors(&ordinals, &vectors),
            None => inputs.push((text, ordinals)),
        }
    }
    for batch in inputs.chunks(MAX_BATCH_SIZE) {
        if let Err(fault) = results.embed_batch(encoder, batch.to_vec(), &filter_batch) {
            results.outage = Some(fault.into_transient());
            break;
        }
    }
    results
}

fn check_availability(encoder: &Encoder) -> Result<(), Fault> {
    let results = encoder.embed_texts(&[encoder.truncate_text(CONTROL_TEXT)])?;
    results.into_iter().find_map(Result::err).map_or(Ok(()), Err)
}

/// The mean cosine of unrelated texts, which is near 0 for some models and over 0.7 for others.
pub(crate) fn measure_baseline(encoder: &Encoder) -> Result<f32, Fault> {
    check_availability(encoder)?;
    let results = embed_in_batches(encoder, (0..).zip(UNRELATED_TEXTS), |_| Ok(()));
    if let Some(fault) = results.outage {
        return Err(fault);
    }
    let vectors: Vec<_> = results.vectors.into_values().collect();
    let mut cosines = Vec::new();
    for (index, left) in vectors.iter().enumerate() {
        for right in &vectors[..index] {
            cosines.push(dot_product(&left.unit_vector, &right.unit_vector));
        }
    }
    let mean_cosine = cosines.iter().sum::<f32>() / cosines.len().max(1) as f32;
    Ok(mean_cosine.clamp(0.0, 0.95))
}
