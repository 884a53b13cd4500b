//! `stratigraph serve`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use clap::ValueEnum;
use clap::builder::BoolishValueParser;
use stratigraph_service::{Limits, Service};
use stratigraph_steps::Schedule;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;
use url::Url;

use super::database::{DEFAULT_DATABASE, DatabaseArgs};
use super::files::read_secret;
use super::integrations::Folder;
use super::signals::stop_signal;
use super::{demo, print};
use crate::http::{self, Issuer, IssuerSettings, RoleMapping, Roles, Settings, SignInSettings};

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, env = "STRATIGRAPH_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDRESS")]
    listen: String,
    #[command(flatten)]
    database: DatabaseArgs,
    /// Load a small company with a month of history, into a temporary database unless --database names one
    #[arg(long, env = "STRATIGRAPH_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    /// Run the integrations in this folder's YAML files on their schedules; changes need no restart
    #[arg(long, env = "STRATIGRAPH_INTEGRATIONS", value_name = "DIR")]
    integrations: Option<PathBuf>,
    /// Run `reconcile --apply` at these times, given as a cron expression in UTC
    #[arg(long, env = "STRATIGRAPH_RECONCILE", value_name = "CRON")]
    reconcile: Option<Schedule>,
    /// Turn authentication on: callers must send this token. Prefer the variable, which others cannot see
    #[arg(long, env = "STRATIGRAPH_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    admin_token: Option<String>,
    /// A file that holds that token
    #[arg(long, env = "STRATIGRAPH_ADMIN_TOKEN_FILE", conflicts_with = "admin_token", value_name = "FILE")]
    admin_token_file: Option<PathBuf>,
    /// Turn authentication on, and accept the JWTs of this OpenID Connect issuer
    #[arg(long, env = "STRATIGRAPH_OIDC_ISSUER", requires = "oidc_audience", value_name = "URL")]
    oidc_issuer: Option<Url>,
    /// The audience that those JWTs must name
    #[arg(long, env = "STRATIGRAPH_OIDC_AUDIENCE", requires = "oidc_issuer", value_name = "NAME")]
    oidc_audience: Option<String>,
    /// Where this server reaches the issuer, if not under its public name
    #[arg(long, env = "STRATIGRAPH_OIDC_INNER_URL", requires = "oidc_issuer", value_name = "URL")]
    oidc_inner_url: Option<Url>,
    /// The claim that holds the roles, such as groups [default: roles, or Keycloak's]
    #[arg(long, env = "STRATIGRAPH_OIDC_ROLES_CLAIM", requires = "oidc_issuer", value_name = "NAME")]
    oidc_roles_claim: Option<String>,
    /// Give a role a right: admin, read:LAYER, write:LAYER or only:KIND:CONDITION. Repeat it for more; only these then count
    #[arg(
        long,
        env = "STRATIGRAPH_OIDC_ROLE",
        requires = "oidc_issuer",
        value_delimiter = ';',
        value_name = "ROLE=RIGHT"
    )]
    oidc_role: Vec<RoleMapping>,
    /// Let the explorer's users sign in at the issuer, which knows the explorer as this client
    #[arg(long, env = "STRATIGRAPH_OIDC_CLIENT_ID", requires = "oidc_issuer", value_name = "NAME")]
    oidc_client_id: Option<String>,
    /// That client's secret, if it has one. Prefer the variable, which others cannot see
    #[arg(
        long,
        env = "STRATIGRAPH_OIDC_CLIENT_SECRET",
        hide_env_values = true,
        requires = "oidc_client_id",
        value_name = "SECRET"
    )]
    oidc_client_secret: Option<String>,
    /// A scope that the sign-in asks for, besides openid, profile and offline_access
    #[arg(
        long,
        env = "STRATIGRAPH_OIDC_SCOPE",
        requires = "oidc_client_id",
        value_delimiter = ',',
        value_name = "SCOPE"
    )]
    oidc_scope: Vec<String>,
    /// A site whose pages may call this server, such as https://portal.example.com
    #[arg(long, env = "STRATIGRAPH_CORS_ORIGIN", value_delimiter = ',', value_name = "ORIGIN", value_parser = origin)]
    cors_origin: Vec<String>,
    /// Listen beyond loopback without authentication, so that anyone on the network can read and write
    #[arg(long, env = "STRATIGRAPH_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new())]
    allow_anonymous: bool,
    /// A name of this server, besides localhost and its addresses, as browsers see it
    #[arg(long, env = "STRATIGRAPH_ALLOW_HOST", value_delimiter = ',', value_name = "NAME")]
    allow_host: Vec<String>,
    /// The largest request body, after decompression
    #[arg(long, env = "STRATIGRAPH_MAX_BODY", default_value = "1GiB", value_name = "SIZE")]
    max_body: ByteSize,
    /// The most that the bodies of all running and waiting ingests may have together [default: twice --max-body]
    #[arg(long, env = "STRATIGRAPH_MAX_PENDING", value_name = "SIZE")]
    max_pending: Option<ByteSize>,
    /// The most memory for cached views, and for layers that are kept for their next ingest; 0 keeps none
    #[arg(long, env = "STRATIGRAPH_CACHE", default_value = "1GiB", value_name = "SIZE")]
    cache: ByteSize,
    /// The memory that one request may take, besides 36 times the size of its body
    #[arg(long, env = "STRATIGRAPH_REQUEST_MEMORY", default_value = "256MiB", value_name = "SIZE")]
    request_memory: ByteSize,
    /// How long a request may take to read the inventory or to convert files
    #[arg(long, env = "STRATIGRAPH_MAX_QUERY_SECONDS", default_value_t = 60.0, value_name = "SECONDS")]
    max_query_seconds: f64,
    /// Where GraphiQL's npm packages are; if they are not, its page loads them from a CDN
    #[arg(long, env = "STRATIGRAPH_WEB_MODULES", default_value = "web/node_modules", value_name = "DIR")]
    web_modules: PathBuf,
    /// Which messages to log: error, warn, info or debug, or a filter such as "warn,stratigraph=debug"
    #[arg(long, env = "STRATIGRAPH_LOG", default_value = "warn,stratigraph=info", value_name = "FILTER")]
    log: String,
    /// How to write the log to standard error
    #[arg(long, env = "STRATIGRAPH_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    start_log(&args)?;
    let stop = stop_signal()?;
    let integrations = args.integrations.as_deref().map(Folder::load).transpose()?;
    let settings = args.settings()?;
    let limits = args.limits()?;
    let listener = listen(&args, &settings).await?;
    let named = args.database.url()?;
    let scratch = (args.demo && named.is_none()).then(tempfile::tempdir).transpose()?;
    let database = match &scratch {
        Some(folder) => format!("sqlite://{}", folder.path().join("demo.db").display()),
        None => named.unwrap_or_else(|| DEFAULT_DATABASE.to_owned()),
    };
    let service = Service::open(&database, limits).await?.reconciling(args.reconcile);
    if let Some(folder) = integrations {
        folder.keep_serving(service.clone());
    }
    if args.demo {
        demo::load(&service).await.context("cannot load the demo")?;
    }

    let address = listener.local_addr()?;
    print(&format!(
        "GraphQL API  http://{address}/graphql\nGraphiQL     http://{address}/graphiql\nMCP          http://{address}/mcp\nExplorer     http://{address}/"
    ))?;
    service.start_jobs();
    let stopped = service.clone();
    tokio::spawn(async move {
        stop.await;
        tracing::info!("stopping when running requests have ended");
        stopped.stop();
    });
    http::serve(listener, http::router(service.clone(), settings), service.clone()).await;
    service.close().await;
    tracing::info!("stopped");
    Ok(())
}

impl Args {
    fn limits(&self) -> anyhow::Result<Limits> {
        let pending = self.max_pending.map_or(self.max_body.as_u64().saturating_mul(2), |size| size.as_u64());
        ensure!(pending >= self.max_body.as_u64(), "--max-pending is less than --max-body");
        Ok(Limits {
            cache: self.cache.as_u64().try_into()?,
            pending: pending.try_into()?,
            request_memory: self.request_memory.as_u64().try_into()?,
            request_time: Duration::try_from_secs_f64(self.max_query_seconds).context("--max-query-seconds")?,
        })
    }

    fn settings(&self) -> anyhow::Result<Settings> {
        ensure!(self.admin_token.as_ref().is_none_or(|token| !token.trim().is_empty()), "the admin token is empty");
        let roles = Roles::new(&self.oidc_role)?;
        let sign_in = self.oidc_client_id.clone().map(|client_id| SignInSettings {
            client_id,
            client_secret: self.oidc_client_secret.clone(),
            scopes: self.oidc_scope.clone(),
        });
        let issuer = |(url, audience)| {
            Issuer::new(IssuerSettings {
                url,
                audience,
                inner_url: self.oidc_inner_url.clone(),
                roles_claim: self.oidc_roles_claim.clone(),
                roles,
                sign_in,
            })
        };
        Ok(Settings {
            admin_token: self.admin_token_file.as_deref().map(read_secret).transpose()?.or(self.admin_token.clone()),
            oidc: self.oidc_issuer.clone().zip(self.oidc_audience.clone()).map(issuer),
            allowed_hosts: self.allow_host.clone(),
            cors_origins: self.cors_origin.clone(),
            max_body_bytes: self.max_body.as_u64().try_into()?,
            web_modules: self.web_modules.clone(),
            demo: self.demo,
        })
    }
}

/// As a browser writes it.
fn origin(text: &str) -> Result<String, &'static str> {
    let origin = Url::parse(text).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
    origin.map(|origin| origin.ascii_serialization()).ok_or("expected an origin such as https://portal.example.com")
}

async fn listen(args: &Args, settings: &Settings) -> anyhow::Result<TcpListener> {
    let cannot = || format!("cannot listen on {}", args.listen);
    let addresses: Vec<_> = tokio::net::lookup_host(&args.listen).await.with_context(cannot)?.collect();
    ensure!(
        addresses.iter().all(|address| address.ip().is_loopback())
            || settings.has_authentication()
            || args.allow_anonymous,
        "on {} anyone on the network could read and write. Set STRATIGRAPH_ADMIN_TOKEN, or pass --allow-anonymous",
        args.listen
    );
    TcpListener::bind(addresses.as_slice()).await.with_context(cannot)
}

fn start_log(args: &Args) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(&args.log).context("--log")?;
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    match args.log_format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
    Ok(())
}
