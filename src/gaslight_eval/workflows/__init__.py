"""Operations that compose several layers: judging, auditing, building the site and verifying."""
