//! What an issuer's roles allow.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::ensure;
use stratigraph_model::{Grants, quoted};
use stratigraph_query::kinds::TeamCondition;

/// A role or group of the issuer's, and a right that it gives.
#[derive(Clone)]
pub struct RoleMapping {
    role: String,
    right: String,
}

/// The grants of each role that the operator has named. If there is none, roles are spelled as rights.
pub struct Roles(BTreeMap<String, Grants>);

impl FromStr for RoleMapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A group from LDAP has = in its name, and so has a team's condition.
        let equals_sign = text.find("=only:").or_else(|| text.rfind('='));
        let parts =
            equals_sign.filter(|position| *position > 0).map(|position| (&text[..position], &text[position + 1..]));
        let mapping = parts.filter(|(_, right)| add_right(&mut Grants::default(), right));
        let (role, right) =
            mapping.ok_or("expected ROLE=admin, ROLE=read:LAYER, ROLE=write:LAYER or ROLE=only:KIND:CONDITION")?;
        if let Some(condition) = right.strip_prefix("only:") {
            condition.parse::<TeamCondition>().map_err(|error| error.to_string())?;
        }
        Ok(Self { role: role.to_owned(), right: right.to_owned() })
    }
}

impl Roles {
    pub fn new(mappings: &[RoleMapping]) -> anyhow::Result<Self> {
        let mut roles: BTreeMap<String, Grants> = BTreeMap::new();
        for RoleMapping { role, right } in mappings {
            add_right(roles.entry(role.clone()).or_default(), right);
        }
        for (role, grants) in roles.iter().filter(|(_, grants)| !grants.only.is_empty()) {
            // Whoever wrote this believes that some writes are limited, and none would be.
            let advice = "it limits the writes of the same role, so give that role write:LAYER, and not admin";
            ensure!(
                !grants.write.is_empty() && !grants.is_admin,
                "--oidc-role: {} has only:, but {advice}",
                quoted(role)
            );
        }
        Ok(Self(roles))
    }

    pub fn grants_of(&self, roles: &[&str]) -> Vec<Grants> {
        // Users can often create groups, and so must gain nothing by a group's name alone.
        if !self.0.is_empty() {
            return roles.iter().filter_map(|role| self.0.get(*role)).cloned().collect();
        }
        let mut grants = Grants::default();
        for right in roles.iter().filter_map(|role| role.strip_prefix("stratigraph:")) {
            add_right(&mut grants, right);
        }
        vec![grants]
    }
}

/// Gives `false` if the text is no right.
fn add_right(grants: &mut Grants, right: &str) -> bool {
    match right.split_once(':') {
        None if right == "admin" => grants.is_admin = true,
        Some(("read", layer)) if !layer.is_empty() => grants.read.push(layer.to_owned()),
        Some(("write", layer)) if !layer.is_empty() => grants.write.push(layer.to_owned()),
        // Even a faulty one counts. It then allows nothing, where leaving it out would allow everything.
        Some(("only", condition)) => grants.only.push(condition.to_owned()),
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use stratigraph_service::Caller;

    use super::*;

    fn roles(flags: &[&str]) -> anyhow::Result<Roles> {
        Roles::new(&flags.iter().map(|flag| flag.parse().unwrap()).collect::<Vec<_>>())
    }

    fn conditions(roles: &Roles, held: &[&str], layer: &str) -> Option<String> {
        let caller = Caller { grants: roles.grants_of(held), ..Caller::admin("someone") };
        caller.conditions_for(layer).map(|conditions| conditions.join(" "))
    }

    #[test]
    fn a_condition_limits_the_writes_of_its_own_role() {
        let flags = [
            "cn=shop=write:fixes",
            "cn=shop=only:Host:team=shop",
            "web=write:fixes",
            "web=only:Service:team=web",
            "scanners=write:scan",
            "ops=write:*",
        ];
        let roles = roles(&flags).unwrap();
        assert_eq!(conditions(&roles, &["cn=shop", "scanners"], "fixes").unwrap(), "Host:team=shop");
        assert_eq!(conditions(&roles, &["cn=shop", "scanners"], "scan").unwrap(), "");
        assert_eq!(conditions(&roles, &["cn=shop", "web"], "fixes").unwrap(), "Host:team=shop Service:team=web");
        assert_eq!(conditions(&roles, &["cn=shop", "ops"], "fixes").unwrap(), "");
        assert_eq!(conditions(&roles, &["cn=shop"], "scan"), None);
    }

    #[test]
    fn a_role_that_is_spelled_as_a_condition_limits_all_writes_even_if_it_is_faulty() {
        let held = ["stratigraph:write:fixes", "stratigraph:only:nonsense"];
        assert_eq!(conditions(&roles(&[]).unwrap(), &held, "fixes").unwrap(), "nonsense");
    }

    #[test]
    fn a_condition_that_would_limit_nothing_is_refused() {
        assert!(roles(&["staff=write:fixes", "shop=only:Host:team=shop"]).is_err());
        assert!(roles(&["shop=admin", "shop=write:fixes", "shop=only:Host:team=shop"]).is_err());
        assert!("shop=only:team=shop".parse::<RoleMapping>().is_err());
    }
}
