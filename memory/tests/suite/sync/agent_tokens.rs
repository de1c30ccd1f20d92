//! The HTTP tokens of an agent that another host forgets.

use trilith::tokens::TokenStore;
use trilith::{Forget, Name};

use super::harness::{Host, Stream, sync_until_stable};
use crate::support::Result;

#[test]
fn forgetting_agent_revokes_its_tokens_on_other_hosts() -> Result {
    let (sender, receiver, mut stream) = (Host::new(), Host::new(), Stream::default());
    let (knox, gateway): (Name, Name) = ("knox".parse()?, "gateway".parse()?);
    let tokens = TokenStore::new(receiver.directory.path());
    for (own_hash, gateway_hash) in [("a1", "b1"), ("a2", "b2")] {
        tokens.replace_token(own_hash, &knox, &[])?;
        tokens.replace_token(gateway_hash, &gateway, std::slice::from_ref(&knox))?;
        sender.memory.forget(&Forget::Agent("knox".into()))?;
        sync_until_stable(&[&sender, &receiver], &mut stream);

        assert_eq!(tokens.find_agents(own_hash)?, []);
        assert_eq!(tokens.find_agents(gateway_hash)?, std::slice::from_ref(&gateway));
    }
    Ok(())
}

#[test]
fn token_issued_after_forget_survives_its_event() -> Result {
    let (host, mut stream) = (Host::new(), Stream::default());
    let (knox, tokens): (Name, _) = ("knox".parse()?, TokenStore::new(host.directory.path()));
    host.memory.forget(&Forget::Agent("knox".into()))?;
    tokens.replace_token("aa", &knox, &[])?;
    sync_until_stable(&[&host], &mut stream);
    assert_eq!(tokens.find_agents("aa")?, [knox]);
    Ok(())
}
