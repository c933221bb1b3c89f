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

use super::connection::connect;
use super::subjects::{CONSUMER, Flow, pool_inbox, ticket_of};
use super::wire::{self, MAX_PART_BYTES, MAX_PARTS, PART_HEADER};
use super::{NatsSettings, PAUSE_AFTER_TROUBLE};

const LONGEST_PULL: Duration = Duration::from_secs(5);
const BETWEEN_SIGNS_OF_LIFE: Duration = Duration::from_secs(1);
const MAX_DELIVERIES: i64 = 5;

pub struct PoolQueue {
    pub pool: String,
    client: Client,
    jetstream: jetstream::Context,
}

/// A job that this worker holds. If the worker is silent for `length`, JetStream gives the job to another.
pub struct Lease {
    job: jetstream::Message,
    length: Duration,
}

impl Lease {
    pub fn request(&self) -> Result<JobRequest> {
        ensure!(
            self.job.info().is_ok_and(|info| info.delivered <= MAX_DELIVERIES),
            "{MAX_DELIVERIES} workers in a row stopped while they ran it. See whether they have enough memory"
        );
        wire::unpack(&self.job.payload)
    }

    fn ticket(&self) -> &str {
        ticket_of(&self.job.subject)
    }
}

impl PoolQueue {
    pub async fn connect(settings: &NatsSettings, pool: String) -> Result<Self> {
        let client = connect(settings, &pool_inbox(&pool)).await?;
        Ok(Self { pool, jetstream: jetstream::new(client.clone()), client })
    }

    /// Waits for a job, through any trouble. Each stretch of trouble is logged once.
    pub async fn take(&self) -> Lease {
        let mut has_complained = false;
        loop {
            match self.pull().await {
                Ok(Some(lease)) => return lease,
                Ok(None) => has_complained = false,
                Err(error) => {
                    if !has_complained {
                        has_complained = true;
                        tracing::warn!(
                            pool = self.pool,
                            error = format!("{error:#}"),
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

    /// Keeps telling the server and JetStream that the work goes on. A lost sign of life is made up for by the next.
    pub async fn keep_alive(&self, lease: &Lease, steps: watch::Receiver<String>) -> Infallible {
        let subject = Flow::Progress.subject(&self.pool, lease.ticket());
        loop {
            let step = steps.borrow().clone();
            let _ = self.client.publish(subject.clone(), step.into()).await;
            let _ = lease.job.ack_with(AckKind::Progress).await;
            sleep(BETWEEN_SIGNS_OF_LIFE.min(lease.length / 4)).await;
        }
    }

    /// Lets another worker have the job at once. If that fails, it gets the job when the lease ends.
    pub async fn give_back(&self, lease: &Lease) {
        let _ = timeout(PAUSE_AFTER_TROUBLE, lease.job.double_ack_with(AckKind::Nak(None))).await;
    }

    /// Reports the result, and keeps trying until the report is stored or the worker stops.
    pub async fn finish(&self, lease: &Lease, result: JobResult, cancel: &CancellationToken) {
        let report = pack_report(result).await;
        while let Some(Err(error)) = cancel.run_until_cancelled(self.send_report(lease, &report)).await {
            tracing::warn!(error = format!("{error:#}"), "cannot report, and will try again");
            sleep(PAUSE_AFTER_TROUBLE).await;
        }
    }

    /// The job leaves its stream only once every part of its report is stored.
    async fn send_report(&self, lease: &Lease, report: &Bytes) -> Result<()> {
        let subject = Flow::Reports.subject(&self.pool, lease.ticket());
        for (header, part) in wire::split(report) {
            let mut headers = HeaderMap::new();
            headers.insert(PART_HEADER, header);
            self.jetstream.publish_with_headers(subject.clone(), headers, part).await?.await?;
        }
        lease.job.ack().await.map_err(anyhow::Error::from_boxed)
    }
}

/// A result that cannot be sent is replaced by a failure that says so.
async fn pack_report(result: JobResult) -> Bytes {
    if let Ok(Ok(report)) = tokio::task::spawn_blocking(move || wire::pack(&result)).await
        && report.len() <= MAX_PARTS * MAX_PART_BYTES
    {
        return report;
    }
    let failure = JobResult::Failed(format!("the report is larger than {MAX_PARTS} MB. Split the workspace"));
    wire::pack(&failure).unwrap_or_default()
}
