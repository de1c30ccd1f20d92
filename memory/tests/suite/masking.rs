//! The default masking rules. `benches/masking` has a larger labelled set, in many languages.

use trilith::parts::{Redactor, SecretRules};

const MASK: &str = "[REDACTED]";

fn mask_text(text: &str) -> String {
    let mut secrets = SecretRules.find_secrets(text);
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::new();
    let mut copied_end = 0;
    for secret in secrets {
        if let Some(before) = text.get(copied_end..secret.start) {
            masked.extend([before, MASK]);
        }
        copied_end = copied_end.max(secret.end);
    }
    masked + &text[copied_end..]
}

#[test]
fn masks_secret_without_its_surroundings() {
    let random = "Zq8x1Lm4Vb7Nc2Rt5Yw9Kd3Hs6Pf0Ga1";
    for (before, secret, after) in [
        ("set DB_PASSWORD=", "plum-Tiger-4471", ", then deploy"),
        ("export SMTP_PASS=", "letmein", ""),
        (r#"{"api_key": ""#, r#"two \" words"#, r#"", "n": 1}"#),
        ("client_secret = '", "abc", "'"),
        ("password: ", "swordfish", "\nuser: ana"),
        ("**Password:** ", "swordfish", ""),
        ("my wifi password is ", "hunter22!", ""),
        ("the password for the staging db is ", "s3cr3t-x", "."),
        ("the secret token: ", "9f3c2ab7e1", " works"),
        ("mysql --password ", "swordfish", " shop"),
        ("https://api.test/v1?token=", "abc", "&page=2"),
        ("postgres://ana:", "p@ss:w0rd", "@db.test/shop"),
        ("API_KEY=", &random.repeat(20), " x"),
        ("API_KEY='", &random.repeat(20), "'"),
        ("DB_PASSWORD_PROD=", "plum", ""),
        ("SECRET_KEY_BASE=", "9f3c", ""),
        ("STRIPE_KEY=", "abcd1234efgh5678", ""),
        ("Uid=sa;Pwd=", "hunter", ";Port=1"),
        ("PGPASSWORD=", "Tiger(44)x", " psql"),
        (r#"environ["DB_PASSWORD"] = ""#, "hunter", "\""),
        (r#"const API_KEY: &str = ""#, "hunter", "\";"),
        (r#"{\"password\": \""#, "hunter", r#"\"}"#),
        ("| password | ", "hunter2222", " |"),
        ("<password>", "hunter", "</password>"),
        ("I set the password to ", "hunter2222", ""),
        ("wifi password: ", "correct horse battery staple", "\n"),
        ("my password is “", "hunter two", "”"),
        ("jump host deploy/", "Xk29fjLq77", ""),
        ("root@10.0.0.5 / ", "Vq7xLm2x", ""),
        ("root/", "aB3/xY9#kk", ""),
        ("I reset my password. It is now ", "Tr0ub4dor", ""),
        ("My mail password, in case you need it, is ", "Tr0ub4dor", ""),
        ("wifi key: ", "Sommer2024", ""),
        ("Password: ", "password", ""),
        ("Пароль: ", "подснежник", ""),
        ("password: ", "1234!@#$", ""),
        ("mysql://root:", "pw", "@localhost:3306/shop"),
        ("https://a.test/x?id=1&CFTOKEN=", "68062041", "&page=2"),
        ("curl -s -u admin:", "hunter", " localhost"),
        ("Authorization: Basic ", "YW5hOnB3", ""),
        ("use ", &format!("sk-proj-{random}"), " here"),
        ("(", &format!("ghp_{random}"), ")"),
        ("id ", &format!("AKIA{}", random[..16].to_uppercase()), "."),
        ("", &format!("eyJ{random}.eyJ{random}.{random}"), " é"),
    ] {
        let masked = mask_text(&format!("{before}{secret}{after}"));
        assert_eq!(masked, format!("{before}{MASK}{after}"));
        assert_eq!(mask_text(&masked), masked);
    }
}

#[test]
fn masks_secret_within_match_of_another_rule() {
    let text = format!("curl -H 'X-Auth: ghp_{}' -u admin:hunter localhost", "a1".repeat(16));
    assert_eq!(mask_text(&text), format!("curl -H 'X-Auth: {MASK}' -u admin:{MASK} localhost"));
}

#[test]
fn keeps_text_without_secrets() {
    for text in [
        "deploy commit 9f3c2ab7e1d04455 and sha256:5d41402abc4b2a76b9719d911017c592",
        "max_tokens=4096 and token_count: 123456",
        "the password is in the vault, and the token was revoked",
        "her secret: she sings in the car",
        "API_KEY=$OPENAI_KEY, token = read_token(path), password=<yours>",
        "if token == other",
        "user id:12345678 and account no:AB123456",
        "password rotation2030 starts after the root/cause2026 review",
        "password: works",
        "I forgot my password. The host is Atlas2204",
        "sk-hynix-DDR5-6400MHz-HMCG78AGBUA081N",
        "Пароль: неверный",
        "{ password: $scope.user.password }, { password: newPassword, }",
        "error in Api::V1::SongsController#update of admin:telegram:4711",
        "credentials: PhD",
        "1Password is SOC2-certified",
        "服务在http://localhost:3000，联系ana@example.com",
        "governance_token: UNI",
        "cost per token: $0.002, and the token is ERC-20",
        "Our first-pass: failed",
        "Grandma's secret: cardamom",
        "let token = lexer.next; token = tokens[i2]",
        "fn login(password: String)",
        "PASSWORD_FILE=/run/db1.txt PWD=/home/ana SORT_KEY=name",
        "password: it is in the vault",
        "the primary key is order_id2, and the monkey: banana123",
        "https://example.test:8080/a@b and sk-learn-compatible-estimators",
    ] {
        assert_eq!(mask_text(text), text);
    }
}

const FRAGMENTS: &str = r#"(password|Пароль|密码|pass|api key|token|PIN|login|root|ana|is|for|as the|to|是|hunter22|Vq7#Lm2x|swordfish|4821|Zq8x1Lm4Vb7Nc2Rt5Yw9|sk-|curl -u|mysql -p|://|@|:|=|/|,|\||"|'|“|\\|\(|\*\*|é|\n| | | | | ){1,14}"#;

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(3_000))]

    #[test]
    fn masking_is_idempotent(text in FRAGMENTS) {
        let masked = mask_text(&text);
        proptest::prop_assert_eq!(&mask_text(&masked), &masked);
    }
}

#[test]
fn masks_secret_that_another_mask_exposes() {
    let masked = mask_text("password密码hunter22api keyVq7#Lm2x");
    assert_eq!(masked, format!("password密码{MASK} {MASK}"));
}

/// With a quadratic scan, each of these takes minutes.
#[test]
fn masks_long_runs_of_labels() {
    for unit in
        ["pw-", "password “a ", "token: \"", "a/", "password,", "pw,a\n", "curl -u ", "mysql -"]
    {
        let text = unit.repeat(40_000 / unit.len()) + "\n\nDB_PASSWORD=plum";
        assert!(mask_text(&text).ends_with(MASK));
    }
}
