package access

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
)

// TokenVariable names the file that holds a process's tokens.
const TokenVariable = "HADOOP_TOKEN_FILE_LOCATION"

// Credentials are what a client calls a cluster with.
type Credentials struct {
	Token *yarnpb.Token // the user's, if there is one
	tls   *tls.Config
}

// LoadCredentials finds the user's token, or first, for a process that calls as part
// of an application, that application's. For want of one, whoever can read the
// secret of a secured cluster calls as a member.
func LoadCredentials(s Settings, asApp bool) (c Credentials, err error) {
	for path := range strings.SplitSeq(os.Getenv(TokenVariable), ",") { // as in Hadoop, the last file wins
		if path = strings.TrimSpace(path); path == "" {
			continue
		}
		tokens, err := ReadTokens(path)
		if err != nil {
			return c, fmt.Errorf("%s: %w", TokenVariable, err)
		}
		if c.Token = cmp.Or(tokens.Find(token.KindUser), c.Token); asApp {
			c.Token = cmp.Or(tokens.Find(token.KindApp), c.Token)
		}
	}
	if !s.Secured {
		return c, nil
	}
	roots, err := s.readCA()
	if err != nil {
		return c, err
	}
	var self *identity
	if c.Token == nil {
		secret, err := s.ReadSecret()
		if err == nil {
			self = &identity{}
			self.issuer, err = secret.issuer()
		}
		if err != nil && !withheld(err) {
			return c, err
		}
	}
	c.tls = dialing(roots, self)
	return c, nil
}

func (s Settings) readCA() (*x509.CertPool, error) {
	text, err := os.ReadFile(s.caFile)
	if err != nil {
		return nil, fmt.Errorf("the cluster's certificate (%s): %w: copy it from the manager's configuration folder", caKey, err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		return nil, fmt.Errorf("%s holds no certificate: copy it again from the manager's configuration folder", s.caFile)
	}
	return roots, nil
}

// ReadTokens reads a file of tokens.
func ReadTokens(path string) (*token.Credentials, error) {
	blob, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	tokens, err := token.ParseCredentials(blob)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tokens, nil
}

// Secure readies a socket for calls to a daemon.
func (c Credentials) Secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	if c.tls == nil {
		return socket, nil
	}
	return handshake(ctx, socket, c.tls)
}
