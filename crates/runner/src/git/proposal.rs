//! A patch as a branch of one commit, made without a working tree.

use anchorwatch_core::model::workspace::Proposal;
use anyhow::Result;

use super::Git;
use crate::host;

impl Git {
    /// The branch starts at the very commit that the patch was proved on.
    pub async fn push_proposal(mut self, url: &str, proposal: &Proposal) -> Result<()> {
        for role in ["AUTHOR", "COMMITTER"] {
            let defaults = [("NAME", "anchorwatch"), ("EMAIL", "anchorwatch@localhost")];
            let all = defaults.map(|(field, value)| (format!("GIT_{role}_{field}"), value.to_owned()));
            self.env.extend(all.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
        }
        let (scratch, base) = (host::private_temp_dir(self.group.socket_folder())?, &proposal.base.commit);
        let folder = scratch.path();
        self.run(folder, &["init", "--quiet", "--bare"]).await?;
        self.run(folder, &["fetch", "--quiet", "--depth=1", "--", url, base]).await?;
        self.run(folder, &["read-tree", "FETCH_HEAD"]).await?;
        tokio::fs::write(folder.join("patch"), &proposal.patch).await?;
        self.run(folder, &["apply", "--cached", "--unidiff-zero", "--whitespace=nowarn", "patch"]).await?;
        let tree = self.run(folder, &["write-tree"]).await?;
        let commit = self.run(folder, &["commit-tree", &tree, "-p", "FETCH_HEAD", "-m", &proposal.title]).await?;
        // An earlier attempt may have left the branch behind, without a request.
        self.run(folder, &["push", "--quiet", "--", url, &format!("+{commit}:refs/heads/{}", proposal.branch)]).await?;
        Ok(())
    }
}
