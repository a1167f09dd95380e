//! Several reads at once.

use burn_backend::ops::{
    QTensorOps, TransactionOps, TransactionPrimitive, TransactionPrimitiveData,
};
use burn_backend::{Element, ExecutionError, TensorData};

use crate::Lanework;
use crate::data::read;

impl<F: Element, I: Element> TransactionOps<Self> for Lanework<F, I> {
    /// Starts every read before it waits for the first.
    fn tr_execute(
        transaction: TransactionPrimitive<Self>,
    ) -> impl Future<Output = Result<TransactionPrimitiveData, ExecutionError>> + Send {
        let start = |tensors: Vec<_>| Vec::from_iter(tensors.into_iter().map(read));
        let floats = start(transaction.read_floats);
        let ints = start(transaction.read_ints);
        let bools = start(transaction.read_bools);
        let quantised = Vec::from_iter(transaction.read_qfloats.into_iter().map(Self::q_into_data));
        async move {
            Ok(TransactionPrimitiveData {
                read_floats: finish(floats).await?,
                read_qfloats: finish(quantised).await?,
                read_ints: finish(ints).await?,
                read_bools: finish(bools).await?,
            })
        }
    }
}

async fn finish(
    reads: Vec<impl Future<Output = Result<TensorData, ExecutionError>>>,
) -> Result<Vec<TensorData>, ExecutionError> {
    let mut data = Vec::with_capacity(reads.len());
    for read in reads {
        data.push(read.await?);
    }
    Ok(data)
}
