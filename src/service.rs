//! Wires the service together, and takes it apart again in order.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::channel::Sender;
use crate::config::Config;
use crate::ingest::{Ingest, Progress};
use crate::metrics::Metrics;
use crate::outbox::{Outbox, heartbeat};
use crate::pull_requests::PullRequests;
use crate::scheduler::Scheduler;
use crate::store::Store;
use crate::terraform::Cache;
use crate::web::{self, App, Site};
use crate::worker::Worker;

const TIME_TO_ANSWER: Duration = Duration::from_secs(3);

/// Runs until `cancel`, or until one of its parts ends: a service that no longer checks must not look healthy.
pub async fn run(mut config: Config, data_dir: &Path, cancel: CancellationToken) -> Result<()> {
    let secrets = config.service_secrets()?;
    let store = Store::open(data_dir).await?;
    let listener = TcpListener::bind(config.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}. Choose another `listen`", config.listen))?;
    // The data folder may lie inside a workspace, and would make it look changed at every check.
    config.workspaces.iter_mut().for_each(|(workspace, _)| workspace.exclude.push(data_dir.to_owned()));

    let sender = Sender::new(config.site(listener.local_addr()?), store.key.of_text("installation").to_string())?;
    let (knowledge, metrics, wake) = (Arc::new(config.knowledge), Arc::new(Metrics::new()), watch::Sender::new(()));
    let (_, channels) = watch::channel(secrets.channels.clone().into());
    let ingest = Ingest {
        store: store.clone(),
        knowledge: knowledge.clone(),
        channels,
        wake: wake.clone(),
        progress: Progress::default(),
    };
    let worker = Worker {
        cache: Cache::open()?,
        key: store.key.clone(),
        knowledge,
        secrets: secrets.to_mask,
        cancel: cancel.clone(),
    };
    let workspaces = config.workspaces.len();
    let scheduler =
        Scheduler::open(config.workspaces, config.concurrency, ingest.clone(), worker, metrics.clone()).await?;

    let mut parts = JoinSet::new();
    for channel in secrets.channels {
        let outbox = Outbox {
            channel,
            store: store.clone(),
            sender: sender.clone(),
            metrics: metrics.clone(),
            cancel: cancel.clone(),
        };
        parts.spawn(outbox.run(wake.subscribe()));
    }
    if let Some(url) = secrets.heartbeat_url {
        parts.spawn(heartbeat::run(url, sender, scheduler.ticked.subscribe(), cancel.clone()));
    }
    parts.spawn(Arc::new(scheduler).run());
    tracing::info!(workspaces, data_dir = %data_dir.display(), "listening on http://{}", listener.local_addr()?);
    let site = Arc::new(Site::new(config.public_url.as_deref(), secrets.access));
    let pull_requests = PullRequests::new(store.clone(), secrets.forges, cancel.clone());
    parts.spawn(serve(
        listener,
        App { store: store.clone(), ingest, metrics, pull_requests, site, stopping: cancel.clone() },
    ));

    let mut result = Ok(());
    while let Some(ended) = parts.join_next().await {
        cancel.cancel();
        result = result.and(ended.map_err(Into::into).flatten());
    }
    store.close().await;
    tracing::info!("stopped");
    result
}

async fn serve(listener: TcpListener, app: App) -> Result<()> {
    let stopping = app.stopping.clone();
    let server = axum::serve(listener, web::router(app)).with_graceful_shutdown(stopping.clone().cancelled_owned());
    let overtime = async {
        stopping.cancelled().await;
        tokio::time::sleep(TIME_TO_ANSWER).await;
    };
    tokio::select! {
        served = server => Ok(served?),
        () = overtime => Ok(()),
    }
}
