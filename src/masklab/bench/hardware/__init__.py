"""A CW308-STM32F4 on a ChipWhisperer, through the chipwhisperer package. No board has run this."""
