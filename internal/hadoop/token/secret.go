package token

import "github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"

// AddSecret adds a secret key, which only the application reads.
func (c *Credentials) AddSecret(alias string, secret []byte) {
	c.secrets = append(c.secrets, &yarnpb.CredentialsKV{Alias: &alias, Secret: secret})
}
