//! The server's end: sends an order to its pool, and waits for the answer.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anchorwatch_core::model::job::{JobRequest, JobResult};
use anchorwatch_runner::host;
use anyhow::{Result, bail, ensure};
use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy};
use async_nats::{Client, Message, jetstream};
use futures_util::StreamExt;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::wire::{self, MAX_PART_BYTES, PART_HEADER, Parts};
use super::{CONSUMER, Flow, PAUSE_AFTER_TROUBLE, Queue, connect, ticket_of};

/// What is older was left by a server that is gone.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_STEP_BYTES: usize = 200;

pub struct Dispatcher {
    link: Arc<Link>,
    _listeners: Vec<AbortOnDropHandle<()>>,
}

struct Link {
    client: Client,
    jetstream: jetstream::Context,
    settings: Queue,
    /// By pool and ticket, so that a report counts only from the pool that was asked.
    waiting: Mutex<HashMap<(String, String), Waiting>>,
    /// The pools whose streams are rid of an earlier server's jobs.
    ready: watch::Sender<BTreeSet<String>>,
}

struct Waiting {
    parts: Parts,
    step: watch::Sender<String>,
    report: mpsc::Sender<Vec<u8>>,
}

struct Ticket<'a>(&'a Link, (String, String));

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.waiting().remove(&self.1);
    }
}

impl Dispatcher {
    pub async fn start(settings: Queue, pools: BTreeSet<String>) -> Result<Self> {
        let client = connect(&settings, "_INBOX").await?;
        let jetstream = jetstream::new(client.clone());
        let link =
            Arc::new(Link { client, jetstream, settings, waiting: Mutex::default(), ready: watch::Sender::default() });
        let listen = |pool| AbortOnDropHandle::new(tokio::spawn(link.clone().listen(pool)));
        Ok(Self { _listeners: pools.into_iter().map(listen).collect(), link })
    }

    pub fn jobs_per_pool(&self) -> usize {
        self.link.settings.jobs_per_pool
    }

    /// Waits for as long as it takes. `progress` first hears of the order when a worker has taken it.
    pub async fn ask(&self, pool: &str, order: &JobRequest, progress: watch::Sender<String>) -> Result<JobResult> {
        let (link, bytes) = (&*self.link, wire::pack(order)?);
        ensure!(
            bytes.len() <= MAX_PART_BYTES,
            "the workspace's open findings do not fit into one job of 1 MB. Split the workspace"
        );
        let ((report, mut reports), mut steps) = (mpsc::channel(1), progress.subscribe());
        let ticket = Ticket(link, (pool.to_owned(), host::random_word()));
        link.waiting().insert(ticket.1.clone(), Waiting { parts: Parts::default(), step: progress, report });
        link.ready.subscribe().wait_for(|ready| ready.contains(pool)).await?;
        let send_while_overdue = async {
            loop {
                // The stream holds one message for each subject, so it refuses a job that it still has.
                let send =
                    async { link.jetstream.publish(Flow::Jobs.subject(pool, &ticket.1.1), bytes.clone()).await?.await };
                let is_queued = send.await.map_or_else(|error| error.to_string().contains("per subject"), |_| true);
                let patience = if is_queued { link.settings.lease * 2 } else { PAUSE_AFTER_TROUBLE * 2 };
                while let Ok(Ok(())) = timeout(patience, steps.changed()).await {}
            }
        };
        tokio::select! {
            Some(report) = reports.recv() => tokio::task::block_in_place(|| wire::unpack(&report)),
            never = send_while_overdue => never,
        }
    }
}

impl Link {
    fn waiting(&self) -> MutexGuard<'_, HashMap<(String, String), Waiting>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn listen(self: Arc<Self>, pool: String) {
        loop {
            if let Err(error) = self.receive(&pool).await {
                tracing::warn!(pool, error = format!("{error:#}"), "cannot use the queue, and will try again");
            }
            sleep(PAUSE_AFTER_TROUBLE).await;
        }
    }

    /// Makes the streams anew each time, since NATS may have lost them.
    async fn receive(&self, pool: &str) -> Result<()> {
        let (jobs, _) = self.provide(Flow::Jobs, pool).await?;
        let (_, reports) = self.provide(Flow::Reports, pool).await?;
        let mut steps = self.client.subscribe(Flow::Progress.subject(pool, "*")).await?;
        if !self.ready.borrow().contains(pool) {
            jobs.purge().await?;
            self.ready.send_modify(|ready| _ = ready.insert(pool.to_owned()));
        }
        let beat = self.settings.lease.min(Duration::from_secs(5)) / 2;
        let reports = reports.stream().max_messages_per_batch(16).heartbeat(beat).expires(beat * 4);
        let mut reports = reports.messages().await?;
        loop {
            tokio::select! {
                Some(step) = steps.next() => self.with_waiting(pool, &step, |waiting| {
                    let text = String::from_utf8_lossy(&step.payload[..step.payload.len().min(MAX_STEP_BYTES)]);
                    waiting.step.send_replace(text.into_owned());
                }),
                report = reports.next() => {
                    let Some(report) = report.transpose()? else { bail!("the reports have ended") };
                    let header = report.headers.as_ref().and_then(|headers| headers.get(PART_HEADER));
                    self.with_waiting(pool, &report, |waiting| {
                        let whole = header.and_then(|header| waiting.parts.add(header.as_str(), report.payload.clone()));
                        whole.into_iter().for_each(|whole| drop(waiting.report.try_send(whole)));
                    });
                    report.ack().await.map_err(anyhow::Error::from_boxed)?;
                }
            }
        }
    }

    fn with_waiting(&self, pool: &str, message: &Message, act: impl FnOnce(&mut Waiting)) {
        self.waiting().get_mut(&(pool.to_owned(), ticket_of(&message.subject).to_owned())).map(act);
    }

    async fn provide(&self, flow: Flow, pool: &str) -> Result<(stream::Stream, jetstream::consumer::PullConsumer)> {
        let is_for_jobs = matches!(flow, Flow::Jobs);
        let config = stream::Config {
            name: flow.stream(pool),
            subjects: vec![flow.subject(pool, "*")],
            retention: RetentionPolicy::WorkQueue,
            discard: DiscardPolicy::New,
            max_messages_per_subject: if is_for_jobs { 1 } else { -1 },
            discard_new_per_subject: is_for_jobs,
            max_age: MAX_AGE,
            num_replicas: self.settings.replicas,
            ..stream::Config::default()
        };
        let stream = self.jetstream.get_or_create_stream(config).await?;
        let (durable_name, ack_wait) = (Some(CONSUMER.into()), self.settings.lease);
        let consumer = stream
            .create_consumer(pull::Config { durable_name, ack_wait, max_ack_pending: -1, ..pull::Config::default() })
            .await?;
        Ok((stream, consumer))
    }
}
