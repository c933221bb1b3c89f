//! What to do with each call of plugin protocols 5 and 6. A call that is not listed is never passed on.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Schema,
    IdentitySchemas,
    /// Gives the connection a provider process of its own.
    Configure,
    /// Needs no configuration, so it may share a process.
    Offline,
    /// Reads one object, by values that may hold paths.
    Read {
        is_data_source: bool,
    },
    /// Depends on the configuration.
    Configured,
    Stop,
    /// Would change something.
    Write,
    Health,
    Shutdown,
    /// Side channels that providers do not need.
    Unimplemented,
    Unknown,
}

impl Call {
    pub fn of(path: &str) -> Self {
        let (service, method) = path.rsplit_once('/').unwrap_or_default();
        match service {
            "/tfplugin5.Provider" | "/tfplugin6.Provider" => Self::of_provider(method),
            "/grpc.health.v1.Health" => Self::Health,
            "/plugin.GRPCController" => Self::Shutdown,
            "/plugin.GRPCStdio" | "/plugin.GRPCBroker" => Self::Unimplemented,
            _ => Self::Unknown,
        }
    }

    fn of_provider(method: &str) -> Self {
        match method {
            "GetSchema" | "GetProviderSchema" => Self::Schema,
            "GetResourceIdentitySchemas" => Self::IdentitySchemas,
            "Configure" | "ConfigureProvider" => Self::Configure,
            "PrepareProviderConfig" | "GetMetadata" | "GetFunctions" | "CallFunction" => Self::Offline,
            _ if method.starts_with("Validate") => Self::Offline,
            "ReadResource" => Self::Read { is_data_source: false },
            "ReadDataSource" | "OpenEphemeralResource" => Self::Read { is_data_source: true },
            "PlanResourceChange"
            | "PlanAction"
            | "ImportResourceState"
            | "MoveResourceState"
            | "UpgradeResourceState"
            | "UpgradeResourceIdentity"
            | "RenewEphemeralResource"
            | "CloseEphemeralResource" => Self::Configured,
            "Stop" | "StopProvider" => Self::Stop,
            "ApplyResourceChange" | "InvokeAction" | "WriteStateBytes" | "DeleteState" => Self::Write,
            _ => Self::Unknown,
        }
    }
}
