//! What `linewire plan` adds to a result.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ServerPlan {}
