//! Wires the service together, and takes it apart again in order.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::value::DigestKey;
use anchorwatch_runner::catalog::Catalog;
use anchorwatch_runner::jobs::Runner;
use anchorwatch_runner::terraform::Cache;
use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, ServiceSecrets};
use crate::pool::Dispatcher;
use crate::server::channel::Sender;
use crate::server::ingest::{Ingest, Progress};
use crate::server::metrics::Metrics;
use crate::server::outbox::{Outbox, heartbeat};
use crate::server::pull_requests::PullRequests;
use crate::server::scheduler::{Lanes, Scheduler};
use crate::server::store::Store;
use crate::server::web::{self, App, Hooks, Website};

const TIME_TO_ANSWER: Duration = Duration::from_secs(3);

/// What outlasts a reload of the configuration.
pub struct Service {
    store: Store,
    data_dir: PathBuf,
    listener: TcpListener,
    metrics: Arc<Metrics>,
}

impl Service {
    pub async fn open(data_dir: PathBuf, listen: SocketAddr) -> Result<Self> {
        let store = Store::open(&data_dir).await?;
        let listener = tokio::net::TcpListener::bind(listen).await;
        let listener = listener.with_context(|| format!("cannot listen on {listen}. Choose another `listen`"))?;
        Ok(Self { store, data_dir, listener: listener.into_std()?, metrics: Arc::new(Metrics::new()) })
    }

    pub async fn has_watched_workspaces(&self) -> Result<bool> {
        Ok(self.store.totals(jiff::Timestamp::now()).await?.workspaces > 0)
    }

    /// Runs until `cancel`, or until one of its parts ends: a service that no longer checks must not look healthy.
    pub async fn run(&self, mut config: Config, secrets: ServiceSecrets, cancel: CancellationToken) -> Result<()> {
        let (Self { store, data_dir, metrics, .. }, address) = (self, self.listener.local_addr()?);
        // The data folder may lie inside a workspace, and would make it look changed at every check.
        config.each_workspace(|workspace| workspace.exclude.push(data_dir.clone()));
        let knowledge = config.knowledge();
        let sender = Sender::new(config.site(address), store.key.of_text("installation").to_string())?;
        let dispatcher = match secrets.nats {
            Some(queue) => Some(Dispatcher::start(queue, config.pools()).await?),
            None => None,
        };
        let lanes =
            Lanes::new(config.concurrency, dispatcher.as_ref().map_or(0, Dispatcher::jobs_per_pool), config.groups);
        let (hooks, pushes) = Hooks::new(&config.repositories, secrets.webhook_secrets);
        let (workspaces, repositories) = (config.workspaces.len(), config.repositories.len());

        let (knowledge, wake, cache) = (knowledge, watch::Sender::new(()), Cache::open()?);
        let catalog = Catalog::new(config.workspaces, config.repositories, &cache, &cancel);
        let ingest = Ingest {
            store: store.clone(),
            knowledge: knowledge.clone(),
            channels: secrets.channels.clone().into(),
            wake: wake.clone(),
            progress: Progress::default(),
        };
        let (key, match_key) = (store.key.clone(), DigestKey::PUBLIC);
        let worker = Runner {
            cache,
            key,
            match_key,
            own_tables: config.own_tables,
            secrets: secrets.to_mask,
            cancel: cancel.clone(),
        };
        let scheduler =
            Scheduler::open((catalog, worker), (lanes, dispatcher), ingest.clone(), metrics.clone()).await?;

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
        parts.spawn(Arc::new(scheduler).run(pushes, config.retention));
        let pull_requests = PullRequests::new(store.clone(), secrets.forges, cancel.clone());
        parts.spawn(pull_requests.clone().withdraw_outdated());
        let app = App {
            store: store.clone(),
            ingest,
            metrics: metrics.clone(),
            pull_requests,
            site: Arc::new(Website::new(config.public_url.as_deref(), secrets.access)),
            hooks: Arc::new(hooks),
            stopping: cancel.clone(),
        };
        parts.spawn(serve(self.listener.try_clone()?, app));
        tracing::info!(workspaces, repositories, data_dir = %data_dir.display(), "listening on http://{address}");

        let mut result = Ok(());
        while let Some(ended) = parts.join_next().await {
            cancel.cancel();
            result = result.and(ended.map_err(Into::into).flatten());
        }
        result
    }

    pub async fn close(self) {
        self.store.close().await;
        tracing::info!("stopped");
    }
}

async fn serve(listener: TcpListener, app: App) -> Result<()> {
    let (stopping, listener) = (app.stopping.clone(), tokio::net::TcpListener::from_std(listener)?);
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
