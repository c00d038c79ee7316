import musair.testing

musair.testing.configure_lit(config, lit_config)  # noqa: F821
