//! Wires the service together, and takes it apart again in order.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anchorwatch_core::model::event::{EventSource, Feed};
use anchorwatch_core::model::value::DigestKey;
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_runner::catalog::Catalog;
use anchorwatch_runner::events::Poller;
use anchorwatch_runner::jobs::{Reader, Runner};
use anchorwatch_runner::terraform::Cache;
use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, ServiceSecrets};
use crate::pool::Dispatcher;
use crate::server::alerts::Alerts;
use crate::server::channel::{Channel, Sender};
use crate::server::clock::{Clock, ClockReading};
use crate::server::events::{Intake, follow_source};
use crate::server::ingest::Ingest;
use crate::server::jobs::{self, Handover, Lanes, Performer, PullRequests, Queue, Waits};
use crate::server::metrics::Metrics;
use crate::server::outbox::{Outbox, heartbeat};
use crate::server::periodic::{Periodic, Rhythms};
use crate::server::pruning;
use crate::server::reverts::Reverts;
use crate::server::scheduler::{Roster, Scheduler, follow_repository};
use crate::server::store::{Retention, Store};
use crate::server::web::{self, App, Hooks, PostedEvents, Website};

const TIME_TO_ANSWER: Duration = Duration::from_secs(3);

/// What outlasts a reload of the configuration.
pub struct Service {
    store: Store,
    data_dir: PathBuf,
    listener: TcpListener,
    metrics: Arc<Metrics>,
    rhythms: Rhythms,
    pull_requests: PullRequests,
}

impl Service {
    pub async fn open(data_dir: PathBuf, listen: SocketAddr) -> Result<Self> {
        let store = Store::open(&data_dir).await?;
        let listener = tokio::net::TcpListener::bind(listen).await;
        let listener = listener.with_context(|| format!("cannot listen on {listen}. Choose another `listen`"))?;
        Ok(Self {
            pull_requests: PullRequests::new(store.clone()),
            store,
            data_dir,
            listener: listener.into_std()?,
            metrics: Arc::new(Metrics::new()),
            rhythms: Rhythms::start().await?,
        })
    }

    pub async fn has_watched_workspaces(&self) -> Result<bool> {
        Ok(self.store.totals(jiff::Timestamp::now()).await?.workspaces > 0)
    }

    /// Runs until `cancel`, or until one of its parts ends: a service that no longer checks must not look healthy.
    pub async fn run(&self, mut config: Config, secrets: ServiceSecrets, cancel: CancellationToken) -> Result<()> {
        let store = &self.store;
        let address = self.listener.local_addr()?;
        // The data folder may lie inside a workspace, and would make it look changed at every check.
        config.each_workspace(|workspace| workspace.exclude.push(self.data_dir.clone()));
        let workspace_count = config.workspaces.len();
        let knowledge = config.knowledge();
        let alerts = Alerts { store: store.clone(), channels: secrets.channels.into() };
        let site = config.site(address);
        let sender = Sender::new(site.clone(), store.key.of_text("installation").to_string())?;
        let (hooks, pushes) = Hooks::new(&config.repositories, secrets.webhook_secrets);

        // Where jobs run.
        let dispatcher = match secrets.nats {
            Some(settings) => Some(Dispatcher::start(settings, config.pools()).await?),
            None => None,
        };
        let runner = Runner {
            cache: Cache::open()?,
            key: store.key.clone(),
            match_key: DigestKey::PUBLIC,
            own_tables: config.own_tables,
            shared_tables: Default::default(),
            secrets: secrets.to_mask,
            reader: Reader::Service,
            cancel: cancel.clone(),
        };

        let poller = |source: &EventSource| Poller::new(source.clone(), runner.secrets.clone(), cancel.clone());
        let pollers =
            Vec::from_iter(config.event_sources.iter().filter(|source| !matches!(source.feed, Feed::Http)).map(poller));

        // What is watched.
        store.watch_event_sources(&config.event_sources, jiff::Timestamp::now()).await?;
        let intake = Intake { store: store.clone(), metrics: self.metrics.clone() };
        let catalog = Catalog::new(config.workspaces, config.repositories, &runner.cache, &cancel);
        let hours = config.groups.iter().filter_map(|(name, group)| Some((name.clone(), group.hours.clone()?)));
        let roster = Arc::new(Roster::open(catalog, hours.collect(), alerts.clone()).await?);

        // The job queue.
        let jobs_per_pool = dispatcher.as_ref().map_or(0, Dispatcher::jobs_per_pool);
        let lanes = Lanes::new(config.concurrency, jobs_per_pool, config.groups);
        let queue = Queue::open(store.clone(), lanes, Clock::System, cancel.clone()).await?;
        let context = Arc::new(jobs::Context {
            store: store.clone(),
            handover: Handover { store: store.clone(), roster: roster.clone(), runner, dispatcher },
            ingest: Ingest { store: store.clone(), knowledge, alerts: alerts.clone() },
            metrics: self.metrics.clone(),
            forges: secrets.forges.into(),
            pull_requests: self.pull_requests.clone(),
            reverts: Reverts {
                store: store.clone(),
                alerts: alerts.clone(),
                pipelines: secrets.pipelines.into(),
                site,
            },
            has_event_sources: !config.event_sources.is_empty(),
        });
        let performer = context.clone();
        let waits = Waits { lanes: queue.lanes.clone(), deserted_pools: Arc::new(move || performer.deserted_pools()) };

        let app = App {
            store: store.clone(),
            alerts: alerts.clone(),
            sender: sender.clone(),
            progress: queue.progress.clone(),
            waits,
            metrics: self.metrics.clone(),
            pull_requests: self.pull_requests.clone(),
            forges: context.forges.clone(),
            reverts: context.reverts.clone(),
            site: Arc::new(Website::new(config.public_url.as_deref(), secrets.access)),
            hooks: Arc::new(hooks),
            posted_events: Arc::new(PostedEvents { secrets: secrets.event_secrets, intake: intake.clone() }),
            stopping: cancel.clone(),
        };
        let scheduler = Scheduler {
            store: store.clone(),
            roster: roster.clone(),
            alerts: alerts.clone(),
            queue,
            performer: context.clone(),
            good_rounds: watch::Sender::new(()),
        };
        let outbox = |channel: &Channel| Outbox {
            channel: channel.clone(),
            store: store.clone(),
            sender: sender.clone(),
            metrics: self.metrics.clone(),
            is_repeat_due: Arc::default(),
            cancel: cancel.clone(),
        };
        let outboxes: Vec<Outbox> = alerts.channels.iter().map(outbox).collect();
        let periodic = periodic_work(
            &self.rhythms,
            store,
            &outboxes,
            &sender,
            config.retention,
            secrets.heartbeat_url,
            &scheduler.good_rounds,
        );

        let mut parts = JoinSet::new();
        for outbox in outboxes {
            parts.spawn(outbox.run(store.wakeups()));
        }
        for (watched, pushes) in roster.catalog.repositories.iter().zip(pushes) {
            parts.spawn(follow_repository(watched.clone(), pushes, context.clone(), cancel.clone()));
        }
        for poller in pollers {
            parts.spawn(follow_source(poller, context.clone(), intake.clone(), cancel.clone()));
        }
        parts.spawn(scheduler.run(cancel.clone()));
        parts.spawn(periodic.run(cancel.clone()));
        parts.spawn(serve(self.listener.try_clone()?, app));
        tracing::info!(
            workspaces = workspace_count,
            repositories = roster.catalog.repositories.len(),
            data_dir = %self.data_dir.display(),
            "listening on http://{address}"
        );
        stop_together(parts, &cancel).await
    }

    pub async fn close(self) {
        self.store.close().await;
        tracing::info!("stopped");
    }
}

/// All the work that recurs by the clock.
fn periodic_work(
    rhythms: &Rhythms,
    store: &Store,
    outboxes: &[Outbox],
    sender: &Sender,
    retention: Retention,
    heartbeat_url: Option<Secret>,
    good_rounds: &watch::Sender<()>,
) -> Periodic {
    let mut periodic = Periodic::default();

    // The scheduler and the outboxes look for what has become due.
    let to_wake = store.clone();
    periodic.add(&rhythms.each_second, move || {
        to_wake.wake();
        std::future::ready(())
    });

    for outbox in outboxes {
        let is_repeat_due = outbox.is_repeat_due.clone();
        periodic.add(&rhythms.each_minute, move || {
            is_repeat_due.store(true, Ordering::Relaxed);
            std::future::ready(())
        });
    }

    if let Some(url) = heartbeat_url {
        let sender = sender.clone();
        let good_rounds = good_rounds.clone();
        periodic
            .add(&rhythms.each_minute, move || heartbeat::send(url.clone(), sender.clone(), good_rounds.subscribe()));
    }

    let store = store.clone();
    let started = ClockReading::take();
    periodic.add(&rhythms.each_hour, move || pruning::prune(store.clone(), retention, started));
    periodic
}

/// Stops all parts once one has ended, and returns the first error.
async fn stop_together(mut parts: JoinSet<Result<()>>, cancel: &CancellationToken) -> Result<()> {
    let mut result = Ok(());
    while let Some(ended) = parts.join_next().await {
        cancel.cancel();
        result = result.and(ended.map_err(Into::into).flatten());
    }
    result
}

async fn serve(listener: TcpListener, app: App) -> Result<()> {
    let stopping = app.stopping.clone();
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let server = axum::serve(listener, web::router(app).into_make_service_with_connect_info::<SocketAddr>())
        .with_graceful_shutdown(stopping.clone().cancelled_owned());
    let overtime = async {
        stopping.cancelled().await;
        tokio::time::sleep(TIME_TO_ANSWER).await;
    };
    tokio::select! {
        served = server => Ok(served?),
        () = overtime => Ok(()),
    }
}
