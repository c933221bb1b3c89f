//! A worker's end: leases jobs, keeps them while it works, and reports.

use std::convert::Infallible;
use std::time::Duration;

use anchorwatch_core::model::job::{JobRequest, JobResult};
use anyhow::{Result, ensure};
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{self, AckKind};
use async_nats::{Client, HeaderMap};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::wire::{self, MAX_PART_BYTES, MAX_PARTS, PART_HEADER};
use super::{CONSUMER, Flow, PAUSE_AFTER_TROUBLE, Queue, connect, ticket_of};

const LONGEST_PULL: Duration = Duration::from_secs(5);
const BETWEEN_SIGNS_OF_LIFE: Duration = Duration::from_secs(1);
const MAX_DELIVERIES: i64 = 5;

pub struct PoolQueue {
    pub pool: String,
    client: Client,
    jetstream: jetstream::Context,
}

pub struct Lease {
    job: jetstream::Message,
    length: Duration,
}

/// A pool may listen under this alone, so it cannot read what is sent to others.
pub fn inbox(pool: &str) -> String {
    format!("_INBOX_{pool}")
}

impl Lease {
    pub fn order(&self) -> Result<JobRequest> {
        ensure!(
            self.job.info().is_ok_and(|info| info.delivered <= MAX_DELIVERIES),
            "{MAX_DELIVERIES} workers in a row stopped while they ran it. See whether they have enough memory"
        );
        wire::unpack(&self.job.payload)
    }
}

impl PoolQueue {
    pub async fn connect(settings: &Queue, pool: String) -> Result<Self> {
        let client = connect(settings, &inbox(&pool)).await?;
        Ok(Self { pool, jetstream: jetstream::new(client.clone()), client })
    }

    /// Waits for a job, through any trouble.
    pub async fn take(&self) -> Lease {
        let mut has_complained = false;
        loop {
            match self.pull().await {
                Ok(Some(lease)) => return lease,
                Ok(None) => has_complained = false,
                Err(error) => {
                    if !std::mem::replace(&mut has_complained, true) {
                        let (pool, error) = (&self.pool, format!("{error:#}"));
                        tracing::warn!(
                            pool,
                            error,
                            "cannot take jobs yet. The server makes a pool's queue once a workspace names it"
                        );
                    }
                    sleep(PAUSE_AFTER_TROUBLE).await;
                }
            }
        }
    }

    async fn pull(&self) -> Result<Option<Lease>> {
        let consumer: PullConsumer =
            self.jetstream.get_consumer_from_stream(CONSUMER, Flow::Jobs.stream(&self.pool)).await?;
        let mut batch = consumer.batch().max_messages(1).expires(LONGEST_PULL).messages().await?;
        let job = batch.next().await.transpose().map_err(anyhow::Error::from_boxed)?;
        Ok(job.map(|job| Lease { job, length: consumer.cached_info().config.ack_wait }))
    }

    /// Tells JetStream and the server that the work goes on.
    pub async fn keep_alive(&self, lease: &Lease, steps: watch::Receiver<String>) -> Infallible {
        let subject = Flow::Progress.subject(&self.pool, ticket_of(&lease.job.subject));
        loop {
            let step = steps.borrow().clone();
            let _ =
                (self.client.publish(subject.clone(), step.into()).await, lease.job.ack_with(AckKind::Progress).await);
            sleep(BETWEEN_SIGNS_OF_LIFE.min(lease.length / 4)).await;
        }
    }

    pub async fn give_back(&self, lease: &Lease) {
        let _ = timeout(PAUSE_AFTER_TROUBLE, lease.job.double_ack_with(AckKind::Nak(None))).await;
    }

    /// The job is done only once its report is stored.
    pub async fn finish(&self, lease: &Lease, answer: JobResult, cancel: &CancellationToken) {
        let packed = tokio::task::spawn_blocking(move || wire::pack(&answer)).await.map_err(Into::into).flatten();
        let too_large =
            || wire::pack(&JobResult::Failed(format!("the report is larger than {MAX_PARTS} MB. Split the workspace")));
        let bytes = packed
            .ok()
            .filter(|it| it.len() <= MAX_PARTS * MAX_PART_BYTES)
            .or_else(|| too_large().ok())
            .unwrap_or_default();
        while let Some(Err(error)) = cancel.run_until_cancelled(self.report(lease, &bytes)).await {
            tracing::warn!(error = format!("{error:#}"), "cannot report, and will try again");
            sleep(PAUSE_AFTER_TROUBLE).await;
        }
    }

    async fn report(&self, lease: &Lease, bytes: &Bytes) -> Result<()> {
        let subject = Flow::Reports.subject(&self.pool, ticket_of(&lease.job.subject));
        for (header, part) in wire::split(bytes) {
            let mut headers = HeaderMap::new();
            headers.insert(PART_HEADER, header);
            self.jetstream.publish_with_headers(subject.clone(), headers, part).await?.await?;
        }
        lease.job.ack().await.map_err(anyhow::Error::from_boxed)
    }
}
